"""Which hashed features have a weight in the head: the most used, up to a fixed number."""

from typing import Self

import numpy as np
from msgspec import Struct

from nextact_models.online.filters import Doubles
from nextact_models.policy.basis import Basis, Kind, Slots
from nextact_models.policy.head import CAPACITY
from nextact_models.text.arrays import Floats, Ints

_STEP = 64
"""The filters grow by so many weights at a time."""

_CROWDED = CAPACITY - 96
"""Past this, room is kept for the marks and states of what is sent."""

_THINNED = CAPACITY - 160
_THINNING_INTERVAL = 256
_OFFERS_REMEMBERED = 4096


class Roster(Struct):
    slots: Slots
    born: Ints
    """The time at which each weight got its slot. Its length is the filters' width."""
    use: Doubles
    """The sum of each feature's squares, halved at each thinning."""
    tries: Ints
    """How many lessons each weight has had."""
    offered: Ints
    """The keys of recently offered replies, each in the cell that it hashes to."""
    time: int = 0
    thinned_at: int = 0

    @classmethod
    def start(cls, dense: int) -> Self:
        width = _width_for(dense)
        slots = Slots(dense, np.empty(0, np.int64))
        offered = np.zeros(_OFFERS_REMEMBERED, np.int64)
        return cls(
            slots, np.zeros(width, np.int64), np.zeros(width), np.zeros(width, np.int64), offered
        )

    @property
    def width(self) -> int:
        return len(self.born)

    @property
    def kinds(self) -> Ints:
        return self.slots.kinds(self.width)

    def phi(self, basis: Basis) -> Floats:
        return basis.design(self.slots, self.width)[0]

    def novelty(self) -> Doubles:
        """1 for a source or a reply that has never been tried, and falling with each try."""
        size = self.slots.end
        return np.isin(self.kinds[:size], (Kind.REPLY, Kind.SOURCE)) / (1.0 + self.tries[:size])

    def admit(self, basis: Basis, row: int) -> tuple[Doubles, Ints | None]:
        """Gives slots to the features of one candidate of one situation.

        Returns its φ and, if the filters must be resized, the weights that they are to keep.
        """
        self.time += 1
        phi, kept = self._admit(basis, row)
        self.tries += phi[row] != 0
        return phi[row].astype(np.float64), kept

    def _admit(self, basis: Basis, row: int) -> tuple[Floats, Ints | None]:
        phi, marks, products = basis.design(self.slots, self.width)
        self.use += np.einsum("ij,ij->j", phi, phi)
        states = basis.state_keys[basis.state_values != 0]
        needed = marks.keys[(marks.rows == row) & (marks.values != 0)].tolist()
        needed += states[self.slots.find(states) < 0].tolist()
        # A reply that is offered again is worth exploring, even if it has never been sent.
        cells = basis.replies % _OFFERS_REMEMBERED
        again = (self.offered[cells] == basis.replies) & (marks.values[: len(cells)] != 0)
        self.offered[cells] = basis.replies
        wanted = np.sort(marks.keys[: len(cells)][again]).tolist()
        wanted += products.keys[(products.rows == row) & (products.values != 0)].tolist()

        kept = None
        due = self.time - self.thinned_at >= _THINNING_INTERVAL
        if self.slots.end + len(needed) > CAPACITY or (
            due and wanted and self.slots.end + len(wanted) > _CROWDED
        ):
            kept = self._thin(phi[row])
        room = max(_CROWDED - self.slots.end - len(needed), 0)
        keys = list(dict.fromkeys(needed + wanted[:room]))[: CAPACITY - self.slots.end]
        if not keys and kept is None:
            return phi, None
        start, width = self.slots.end, self.width
        self.slots = Slots(self.slots.first, np.append(self.slots.keys, np.array(keys, np.int64)))
        if kept is None and self.slots.end > width:
            kept = np.arange(width)
        if kept is not None:
            added = (0, _width_for(self.slots.end) - len(kept))
            self.born, self.use = np.pad(self.born[kept], added), np.pad(self.use[kept], added)
            self.tries = np.pad(self.tries[kept], added)
        self.born[start : self.slots.end] = self.time
        return self.phi(basis), kept

    def _thin(self, active: Floats) -> Ints:
        first, end = self.slots.first, self.slots.end
        use = np.where(active[first:end] != 0, np.inf, self.use[first:end])
        hashed = np.sort(np.argsort(-use, kind="stable")[: _THINNED - first])
        self.slots = Slots(first, self.slots.keys[hashed])
        self.use /= 2
        self.thinned_at = self.time
        return np.concatenate((np.arange(first), first + hashed))


def _width_for(weights: int) -> int:
    return -(-weights // _STEP) * _STEP
