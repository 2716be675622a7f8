"""Which hashed features have a weight in the head: the most used, up to a fixed number."""

from typing import Self

import numpy as np
from msgspec import Struct

from nextact_models.online.filters import Doubles
from nextact_models.policy.basis import Basis
from nextact_models.policy.head import CAPACITY
from nextact_models.policy.slots import Kind, Slots, kinds_of
from nextact_models.text.arrays import Floats, Ints

_STEP = 64
"""The filters grow by so many weights at a time."""

_CROWDED = CAPACITY - 96
"""Past this, room is kept for the marks and states of what is sent."""

_THINNED = CAPACITY - 160
_THINNING_INTERVAL = 256
_OFFERS_REMEMBERED = 4096
_STOCK_REPLY = 4.0
"""The use at which a reply is taken for a canned one: generators also repeat themselves."""
_TRIES_AFTER_CHANGE, _USE_AFTER_CHANGE = 3, 100.0


class Roster(Struct):
    slots: Slots
    born: Ints
    """The time at which each weight got its slot. Its length is the filters' width."""
    use: Doubles
    """The sum of each feature's squares, halved at each thinning."""
    tries: Ints
    """How many lessons each weight has had."""
    offered: Ints
    """The keys of recently offered replies and sources, each in the cell that it hashes to."""
    choices: float = 0.0
    """How many candidates a turn has had, on average."""
    time: int = 0
    thinned_at: int = 0
    replayed_at: int = 0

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

    @property
    def priors(self) -> Ints:
        """The kind whose prior each weight has.

        What a version has been trained on needs little correcting, so those kinds' priors narrow.
        A source or a reply that comes later must keep a wide one.
        """
        kinds = self.kinds
        if self.replayed_at:
            named = (kinds == Kind.REPLY) | (kinds == Kind.SOURCE)
            kinds[named & (self.born > self.replayed_at)] = Kind.FIXED
        return kinds

    def phi(self, basis: Basis) -> Floats:
        return basis.design(basis.terms(self.slots), self.width)

    def neglect(self) -> Doubles:
        """For each source and reply, about √(times offered) / (times tried).

        The prior is narrow and the draws are timid, which suits a hundred weights of text. Alone,
        they would let one unlucky try, or the version's dislike, bury a source for good.
        """
        size = self.slots.end
        kinds, use = self.kinds[:size], self.use[:size]
        offers = (kinds == Kind.SOURCE) * use + (kinds == Kind.REPLY) * (use - _STOCK_REPLY).clip(0)
        neglect: Doubles = np.sqrt(offers) / (self.tries[:size] + 0.5)
        return neglect

    def doubt(self) -> None:
        """The world has changed, so earlier tries count for little."""
        np.minimum(self.tries, _TRIES_AFTER_CHANGE, out=self.tries)
        np.minimum(self.use, _USE_AFTER_CHANGE, out=self.use)

    def admit(self, basis: Basis, row: int) -> tuple[Doubles, Ints | None]:
        """Gives slots to the features of one candidate of one situation.

        Returns its φ and, if the filters must be resized, the weights that they are to keep.
        """
        self.time += 1
        self.choices += (len(basis.owner) - self.choices) / self.time
        phi, kept = self._admit(basis, row)
        self.tries += phi[row] != 0
        return phi[row].astype(np.float64), kept

    def _admit(self, basis: Basis, row: int) -> tuple[Floats, Ints | None]:
        terms = basis.terms(self.slots)
        phi = basis.design(terms, self.width)
        self.use += np.einsum("ij,ij->j", phi, phi)
        missing = terms.keys[(terms.rows == row) & (terms.slots < 0)]
        is_product = kinds_of(missing) >= Kind.CONTEXT_PRODUCT
        needed = missing[~is_product].tolist()
        # What is offered again is worth exploring, even if it has never been sent.
        offers = basis.marks.keys[:, :2][basis.marks.values[:, :2] != 0]
        cells = (offers >> 4) % _OFFERS_REMEMBERED
        again = set(offers[self.offered[cells] == offers].tolist())
        self.offered[cells] = offers
        wanted = sorted(again.intersection(terms.keys[terms.slots < 0].tolist()))
        wanted += missing[is_product].tolist()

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
