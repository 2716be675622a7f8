"""The terms that recur in one log, each with a column of its own.

Hashing into a fixed width would let a rare word share its weight with the one that tells the
customer's problem. Terms are kept as hashes, so a policy version still holds no text.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from nextact_models.text.arrays import Bags, Doubles, Floats, Ints, Sparse
from nextact_models.text.compiled import compiled

_LEAST_USES = 4
_MOST_TERMS = 2000
_KNOTS = 7
_BUCKET_SHIFT = 19

Index = tuple[Ints, NDArray[np.int32], Ints, Floats]
"""A vocabulary's keys, where each run of leading bits starts, its columns and its weights."""


class Vocabulary(Struct, frozen=True, dict=True):
    """Terms that only ever occur together share one column, and split its weight.

    A canned sentence then counts once however long it is, and still in part when it is reworded.
    """

    keys: Ints
    """Sorted. The last is larger than any hash, so that a search always lands."""
    columns: Ints
    weights: Floats

    @cached_property
    def width(self) -> int:
        return int(self.columns[-1]) + 1

    @property
    def heights(self) -> Floats:
        """What each column weighs when all its terms are there."""
        return np.bincount(self.columns, self.weights).astype(np.float32)

    @classmethod
    def of(
        cls, rows: Ints, keys: Ints, emphasis: Callable[[Ints], Floats] | None = None
    ) -> Vocabulary:
        """A column weighs as much as the largest `emphasis` of its terms, or else 1."""
        pairs = np.sort(rows << 32 | keys)
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        known, terms, uses = np.unique(pairs & 0xFFFFFFFF, return_inverse=True, return_counts=True)
        marks = np.random.default_rng(0).integers(2**32, size=int(rows.max(initial=0)) + 1)
        company = np.bincount(terms, marks[pairs >> 32], len(known))
        kept = np.sort(np.argsort(-uses, kind="stable")[:_MOST_TERMS])
        kept = kept[uses[kept] >= _LEAST_USES]
        _, columns, sharers = np.unique(company[kept], return_inverse=True, return_counts=True)
        weights = np.full(len(sharers), 0.0 if emphasis else 1.0)
        if emphasis:
            np.maximum.at(weights, columns, emphasis(known[kept]))
        return cls(
            np.append(known[kept], 2**32),
            np.append(columns, len(sharers)),
            np.append((weights / sharers)[columns], 0).astype(np.float32),
        )

    def count(self, rows: Ints, keys: Ints, size: int) -> Bags:
        """A row for each of `size` rows, whose terms lie together. Unknown ones are left out."""
        return Bags(*count_terms(rows, keys, size, self.index), self.width)

    @cached_property
    def index(self) -> Index:
        buckets = self.keys.searchsorted(np.arange(0, 2**32, 1 << _BUCKET_SHIFT))
        return self.keys, buckets.astype(np.int32), self.columns, self.weights


@compiled
def count_terms(rows: Ints, keys: Ints, size: int, index: Index) -> Sparse:
    """The arrays of `Vocabulary.count`."""
    known, buckets, known_columns, known_weights = index
    columns, weights = np.empty(len(keys), np.int64), np.empty(len(keys), np.float32)
    offsets, spans = np.zeros(size + 1, np.int64), np.zeros((size, 2), np.int64)
    for at in range(len(rows)):
        if at == 0 or rows[at] != rows[at - 1]:
            spans[rows[at], 0] = at
        spans[rows[at], 1] = at + 1
    places, count = np.full(known_columns[-1] + 1, -1), 0
    for row in range(len(spans)):
        for at in range(spans[row, 0], spans[row, 1]):
            term = buckets[keys[at] >> _BUCKET_SHIFT]
            while known[term] < keys[at]:
                term += 1
            if known[term] == keys[at]:
                column = known_columns[term]
                if places[column] < offsets[row]:
                    places[column], columns[count], weights[count] = count, column, 0
                    count += 1
                weights[places[column]] = min(weights[places[column]] + known_weights[term], 1)
        offsets[row + 1] = count
    return columns[:count], weights[:count], offsets


class Scales(Struct, frozen=True):
    """Named numbers, each placed among the values that it took in the log.

    A number becomes a ramp between each two of its quantiles, so that its unit does not matter
    and a threshold is as easy to learn as a slope.
    """

    keys: Ints
    knots: Floats

    @property
    def width(self) -> int:
        return len(self.keys) * (_KNOTS - 1)

    @classmethod
    def of(cls, keys: Ints, values: Floats) -> Scales:
        order = np.argsort(keys, kind="stable")
        known, starts = np.unique(keys[order], return_index=True)
        levels = np.linspace(0.005, 0.995, _KNOTS)
        groups = np.split(values[order], starts[1:]) if len(keys) else []
        knots = [_knots(group, levels) for group in groups]
        return cls(np.append(known, 2**32), np.array([*knots, levels], np.float32))

    def place(self, rows: Ints, keys: Ints, values: Floats, size: int) -> Bags:
        """`rows` must not decrease."""
        found = self.keys.searchsorted(keys)
        return Bags(*_ramps(rows, keys, values, size, found, self.keys, self.knots), self.width)


def _knots(values: Floats, levels: Doubles) -> Doubles:
    """Repeats count by their root, or a usual 0 would take most knots and blur the other values."""
    inner = values.clip(*np.quantile(values, levels[[0, -1]]))
    distinct, counts = np.unique(inner, return_counts=True)
    shares = np.linspace(0, 1, len(levels))
    knots: Doubles = np.quantile(distinct, shares, weights=np.sqrt(counts), method="inverted_cdf")
    return knots


@compiled
def _ramps(
    rows: Ints, keys: Ints, values: Floats, size: int, found: Ints, known: Ints, knots: Floats
) -> Sparse:
    room, count, entry = len(keys) * (_KNOTS - 1), 0, 0
    columns, weights = np.empty(room, np.int64), np.empty(room, np.float32)
    offsets = np.zeros(size + 1, np.int64)
    for row in range(size):
        while entry < len(rows) and rows[entry] == row:
            name, value = found[entry], np.float64(values[entry])
            for ramp in range(_KNOTS - 1 if known[name] == keys[entry] else 0):
                low, high = np.float64(knots[name, ramp]), np.float64(knots[name, ramp + 1])
                columns[count] = name * (_KNOTS - 1) + ramp
                share = (min(max(value, low), high) - low) / (high - low) if high > low else 0.5
                weights[count] = share - 0.5
                count += 1
            entry += 1
        offsets[row + 1] = count
    return columns[:count], weights[:count], offsets
