"""Sparse blocks of features: words, word order, recurring replies, sources and callers' features.

Everything is hashed, so a policy version holds no vocabulary of its users' text.
"""

import math
from collections.abc import Iterable

import numpy as np

from nextact_models.dialogue.situation import Features
from nextact_models.text.arrays import Bags, Bytes, Flags, Floats, Ints, select_runs
from nextact_models.text.compiled import compiled
from nextact_models.text.reading import LAST, Reading, mix
from nextact_models.text.words import CAPITAL, WORD, key_of

WORD_COLUMNS = 4096
NAME_COLUMNS = 2048
STYLE_COLUMNS = 256

_MEMORY_DECAY = 0.95
_NEWLINE, _SPACE = b"\n "
_PERIOD, _COMMA, _QUESTION = map(key_of, ".,?")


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
    encoded, columns = reading.encoded, np.empty(2 * reading.size, np.int64)
    _find_habits(encoded.words, encoded.traits, encoded.preceding, encoded.offsets, columns)
    weights, offsets = np.ones(len(columns), np.float32), np.arange(0, len(columns) + 1, 2)
    return Bags(columns, weights, offsets, STYLE_COLUMNS)


@compiled
def _find_habits(words: Ints, traits: Flags, preceding: Bytes, offsets: Ints, found: Ints) -> None:
    """Two columns for each text: its combination of habits, and how it ends."""
    for text in range(len(found) // 2):
        first, last = offsets[text] + 1, offsets[text + 1] - 1
        habits = 1 * traits[first, CAPITAL]
        for at in range(first, last + 1):
            stops = words[at] == _PERIOD or words[at] == _COMMA or words[at] == _QUESTION
            habits |= 2 * traits[at, CAPITAL] | 4 * (preceding[at] == _NEWLINE)
            habits |= 8 * (stops and preceding[at] == _SPACE)
        plain = last < first or traits[last, WORD]
        ending = 0 if plain else words[last] + (preceding[last] == _SPACE)
        found[2 * text], found[2 * text + 1] = habits, 16 + ending % (STYLE_COLUMNS - 16)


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
    columns, weights = np.empty(2 * len(words), np.int64), np.empty(2 * len(words), np.float32)
    _interleave(words, bigrams, offsets, width - 1, columns, weights)
    return Bags(columns, weights, 2 * offsets, width)


@compiled
def _interleave(
    words: Ints, bigrams: Ints, offsets: Ints, mask: int, columns: Ints, weights: Floats
) -> None:
    for text in range(len(offsets) - 1):
        weight = 1 / math.sqrt(2 * (offsets[text + 1] - offsets[text]))
        for at in range(offsets[text], offsets[text + 1]):
            columns[2 * at], columns[2 * at + 1] = words[at] & mask, bigrams[at] & mask
            weights[2 * at] = weights[2 * at + 1] = weight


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
