"""The terms that recur in one log, each with a column of its own.

Hashing into a fixed width would let a rare word share its weight with the one that tells the
customer's problem. Terms are kept as hashes, so a policy version still holds no text.
"""

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from nextact_models.text.arrays import Bags, Floats, Ints, offsets_of

_LEAST_USES = 4
_MOST_TERMS = 3000
_KNOTS = 7


class Vocabulary(Struct, frozen=True):
    """Terms that only ever occur together share one column, and split its weight.

    A canned sentence then counts once however long it is, and still in part when it is reworded.
    """

    keys: Ints
    """Sorted. The last is larger than any hash, so that a search always lands."""
    columns: Ints
    weights: Floats

    @property
    def width(self) -> int:
        return int(self.columns[-1]) + 1

    @classmethod
    def of(
        cls, rows: Ints, keys: Ints, emphasis: Callable[[Ints], Floats] | None = None
    ) -> "Vocabulary":
        """A column weighs as much as the largest `emphasis` of its terms, or else 1."""
        pairs = np.unique(rows << 32 | keys)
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
        """A row for each of `size` rows. Unknown terms are left out."""
        found = self.keys.searchsorted(keys)
        known = self.keys[found] == keys
        found = found[known]
        cells, cell = np.unique(rows[known] * self.width + self.columns[found], return_inverse=True)
        weights = np.bincount(cell, self.weights[found], len(cells)).clip(max=1)
        offsets = offsets_of(np.bincount(cells // self.width, minlength=size))
        return Bags(cells % self.width, weights.astype(np.float32), offsets, self.width)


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
    def of(cls, keys: Ints, values: Floats) -> "Scales":
        order = np.argsort(keys, kind="stable")
        known, starts = np.unique(keys[order], return_index=True)
        levels = np.linspace(0.005, 0.995, _KNOTS)
        groups = np.split(values[order], starts[1:]) if len(keys) else []
        knots = [np.quantile(group, levels) for group in groups]
        return cls(np.append(known, 2**32), np.array([*knots, levels], np.float32))

    def place(self, rows: Ints, keys: Ints, values: Floats, size: int) -> Bags:
        """`rows` must not decrease."""
        found = self.keys.searchsorted(keys)
        known = self.keys[found] == keys
        found, knots = found[known], self.knots[found[known]].astype(np.float64)
        low, high = knots[:, :-1], knots[:, 1:]
        ramps = (values[known, None].clip(low, high) - (low + high) / 2) / (high - low + 1e-30)
        columns = found[:, None] * (_KNOTS - 1) + np.arange(_KNOTS - 1)
        offsets = offsets_of(np.bincount(rows[known], minlength=size) * (_KNOTS - 1))
        return Bags(columns.ravel(), ramps.astype(np.float32).ravel(), offsets, self.width)
