"""Sparse blocks of features: words, word order, recurring replies, sources and callers' features.

Everything is hashed, so a policy version holds no vocabulary of its users' text.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from nextact_models.dialogue.situation import Features
from nextact_models.text.arrays import Bags, Bytes, Flags, Ints, Sparse
from nextact_models.text.compiled import compiled, inlined
from nextact_models.text.reading import LAST, Reading, mix
from nextact_models.text.words import CAPITAL, WORD, key_of

WORD_COLUMNS = 4096
NAME_COLUMNS = 2048
STYLE_COLUMNS = 256
HABITS = 2
"""How many entries each reply's style has."""

_MEMORY_DECAY = 0.95
_NEWLINE, _SPACE = b"\n "
_PERIOD, _COMMA, _QUESTION = map(key_of, ".,?")


def last_words(reading: Reading) -> Bags:
    """The words and bigrams of the user's last message."""
    return grams(reading, reading.recent[:, LAST].copy())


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
    return grams(reading, np.arange(reading.size))


def reply_identity(reading: Reading) -> Bags:
    """The exact reply, and its source."""
    return Bags(*identities(reading.keys, reading.sources, reading.size), NAME_COLUMNS)


@compiled
def identities(keys: Ints, sources: Ints, size: int) -> Sparse:
    columns, weights, offsets = _two_each(size)
    for at in range(2 * size):
        key = sources[at // 2] if at % 2 else keys[at // 2]
        columns[at], weights[at] = mix(key, 0) % NAME_COLUMNS, key != 0
    return columns, weights, offsets


@inlined
def _two_each(size: int) -> Sparse:
    offsets = np.empty(size + 1, np.int64)
    for row in range(size + 1):
        offsets[row] = 2 * row
    return np.empty(2 * size, np.int64), np.empty(2 * size, np.float32), offsets


def reply_style(reading: Reading) -> Bags:
    """Habits of case and spacing, which words lose. They tell generators apart without a source."""
    encoded = reading.encoded
    spelling = encoded.words, encoded.traits, encoded.preceding, encoded.offsets
    return Bags(*find_habits(*spelling, reading.size), STYLE_COLUMNS)


@compiled
def find_habits(words: Ints, traits: Flags, preceding: Bytes, offsets: Ints, size: int) -> Sparse:
    """Two columns for each text: its combination of habits, and how it ends."""
    found, weights, starts = _two_each(size)
    for text in range(size):
        first, last = offsets[text] + 1, offsets[text + 1] - 1
        habits = 1 * traits[first, CAPITAL]
        for at in range(first, last + 1):
            stops = words[at] == _PERIOD or words[at] == _COMMA or words[at] == _QUESTION
            habits |= 2 * traits[at, CAPITAL] | 4 * (preceding[at] == _NEWLINE)
            habits |= 8 * (stops and preceding[at] == _SPACE)
        plain = last < first or traits[last, WORD]
        ending = 0 if plain else words[last] + (preceding[last] == _SPACE)
        found[2 * text], found[2 * text + 1] = habits, 16 + ending % (STYLE_COLUMNS - 16)
        weights[2 * text] = weights[2 * text + 1] = 1
    return found, weights, starts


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


def grams(reading: Reading, texts: Ints, width: int = WORD_COLUMNS) -> Bags:
    """The words and bigrams of the texts with these numbers, each text at length 1."""
    encoded = reading.encoded
    return Bags(*interleave(encoded.words, reading.bigrams, encoded.offsets, texts, width), width)


@compiled
def interleave(words: Ints, bigrams: Ints, starts: Ints, texts: Ints, width: int) -> Sparse:
    """The arrays of `grams`."""
    offsets = np.zeros(len(texts) + 1, np.int64)
    for row in range(len(texts)):
        offsets[row + 1] = offsets[row] + 2 * (starts[texts[row] + 1] - starts[texts[row]])
    columns, weights = np.empty(offsets[-1], np.int64), np.empty(offsets[-1], np.float32)
    for row in range(len(texts)):
        at, weight = offsets[row], 1 / math.sqrt(offsets[row + 1] - offsets[row])
        for word in range(starts[texts[row]], starts[texts[row] + 1]):
            columns[at], columns[at + 1] = words[word] & (width - 1), bigrams[word] & (width - 1)
            weights[at] = weights[at + 1] = weight
            at += 2
    return columns, weights, offsets


def named(rows: Iterable[Features | None]) -> Bags:
    """A string or a boolean is one column. A number is its size, and two neighbouring knots.

    The knots interpolate linearly, so a threshold or a bump is as easy to learn as a slope.
    Sizes past 1 are compressed by a logarithm, which makes any unit harmless.
    """
    columns: list[int] = []
    weights: list[float] = []
    offsets = [0]
    for features in rows:
        for name, value in features.items() if features else ():
            if isinstance(value, (str, bool)):
                columns.append(_column(f"{name}={value}"))
                weights.append(1.0)
                continue
            size = abs(value) if abs(value) <= 1 else 1 + min(math.log(abs(value)), 24) / 2
            size = size if value > 0 else -size
            knot, share = divmod(size * 4, 1)
            columns += (
                _column(name),
                _column(f"{name}~{knot + 0:g}"),
                _column(f"{name}~{knot + 1:g}"),
            )
            weights += (size / (1 + abs(size) / 4), 1 - share, share)
        offsets.append(len(columns))
    arrays = np.array(columns, np.int64), np.array(weights, np.float32), np.array(offsets)
    return Bags(*arrays, NAME_COLUMNS)


def _column(name: str) -> int:
    key: Any = key_of(name)
    return int(mix(key, 0) % NAME_COLUMNS)
