"""Sparse blocks of features: words, word order, recurring replies, sources and callers' features.

Everything is hashed, so a policy version holds no vocabulary of its users' text.
"""

import math
from collections.abc import Iterable

import numpy as np

from nextact_models.dialogue.situation import Features
from nextact_models.text.arrays import Bags, Floats, Ints, select_runs
from nextact_models.text.reading import LAST, Reading, mix
from nextact_models.text.words import key_of

WORD_COLUMNS = 4096
NAME_COLUMNS = 2048
STYLE_COLUMNS = 256

_MEMORY_DECAY = 0.95


def last_words(reading: Reading) -> Bags:
    """The words and bigrams of the user's last message."""
    words, offsets = select_runs(reading.encoded.offsets, reading.recent[:, LAST])
    return grams(reading.encoded.words[words], reading.bigrams[words], offsets)


def memory_words(reading: Reading) -> Bags:
    """The words of every message in the window, by speaker. Older ones fade slowly."""
    bounds = reading.encoded.offsets[reading.size : -1]
    lengths = reading.lengths[reading.size : -1]
    words = reading.encoded.words[bounds[0] : bounds[-1]]
    weights = (_MEMORY_DECAY**reading.age / np.sqrt(lengths)).astype(np.float32)
    columns = (words + reading.own.repeat(lengths)) % WORD_COLUMNS
    offsets = bounds[reading.message_offsets] - bounds[0]
    return Bags(columns, weights.repeat(lengths), offsets, WORD_COLUMNS)


def reply_words(reading: Reading) -> Bags:
    """The words and bigrams of the reply."""
    offsets = reading.encoded.offsets[: reading.size + 1]
    return grams(reading.encoded.words[: offsets[-1]], reading.bigrams[: offsets[-1]], offsets)


def reply_identity(reading: Reading) -> Bags:
    """The exact reply, and its source."""
    keys = np.empty((reading.size, 2), np.int64)
    keys[:, 0] = reading.keys[: reading.size]
    keys[:, 1] = reading.sources[: reading.size]
    weights = (keys != 0).astype(np.float32).ravel()
    offsets = np.arange(0, keys.size + 1, 2)
    return Bags(mix(keys, 0).ravel() % NAME_COLUMNS, weights, offsets, NAME_COLUMNS)


def reply_style(reading: Reading) -> Bags:
    """Habits of case and spacing, which words lose. They tell generators apart without a source."""
    columns: list[int] = []
    for candidate in reading.candidates:
        text = candidate.text or ""
        habits = text[:1].isupper() + 2 * text.islower() + 4 * ("\n" in text)
        habits += 8 * (" ." in text or " ," in text or " ?" in text) + 16 * (" '" in text)
        ending = ord(text[-1]) + 97 * (text[-2:-1] == " ") if text else 0
        columns += (habits, 32 + ending % (STYLE_COLUMNS - 32))
    weights, offsets = np.ones(len(columns), np.float32), np.arange(0, len(columns) + 1, 2)
    return Bags(np.array(columns, np.int64), weights, offsets, STYLE_COLUMNS)


def state_features(reading: Reading) -> Bags:
    """The caller's features of the situation, and the tools that were called."""
    rows = []
    for situation in reading.situations:
        called = {f"\0{each.source}": True for each in situation.messages if each.source}
        rows.append({**called, **(situation.features or {})} if called else situation.features)
    return named(rows)


def reply_features(reading: Reading) -> Bags:
    """The caller's features of the candidate, with its confidence."""
    return named(
        each.features
        if each.confidence is None
        else {"\0confidence": each.confidence, **(each.features or {})}
        for each in reading.candidates
    )


def grams(words: Ints, bigrams: Ints, offsets: Ints, width: int = WORD_COLUMNS) -> Bags:
    """Texts' words and bigrams, each text at length 1."""
    columns = np.empty(2 * len(words), np.int64)
    columns[::2], columns[1::2] = words, bigrams
    counts = 2 * (offsets[1:] - offsets[:-1])
    weights: Floats = (counts**-0.5).astype(np.float32).repeat(counts)
    return Bags(columns & (width - 1), weights, 2 * offsets, width)


def named(rows: Iterable[Features | None]) -> Bags:
    """A string or a boolean is one column. A number is its size, and two neighbouring knots.

    The knots interpolate linearly, so a threshold or a bump is as easy to learn as a slope.
    Sizes past 1 are compressed by a logarithm, which makes any unit harmless.
    """
    keys: list[int] = []
    weights: list[float] = []
    offsets = [0]
    for features in rows:
        for name, value in features.items() if features else ():
            if isinstance(value, str | bool):
                keys.append(key_of(f"{name}={value}"))
                weights.append(1.0)
                continue
            size = abs(value) if abs(value) <= 1 else 1 + min(math.log(abs(value)), 24) / 2
            size = size if value > 0 else -size
            knot, share = divmod(size * 4, 1)
            keys += (key_of(name), key_of(f"{name}~{knot + 0:g}"), key_of(f"{name}~{knot + 1:g}"))
            weights += (size / (1 + abs(size) / 4), 1 - share, share)
        offsets.append(len(keys))
    columns = mix(np.array(keys, np.int64), 0) % NAME_COLUMNS
    return Bags(columns, np.array(weights, np.float32), np.array(offsets), NAME_COLUMNS)
