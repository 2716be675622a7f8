"""The hashed features of the head: their kinds, their products, and which of them have a weight."""

from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from nextact_models.text.arrays import Floats, Ints
from nextact_models.text.compiled import compiled, inlined
from nextact_models.text.dense import REPLY_CUES
from nextact_models.text.reading import mix


class Kind(IntEnum):
    """Features of one kind share a prior variance. A key's last four bits are its kind."""

    FIXED = 0
    VALUE = 1
    CUE = 2
    LAYER = 3
    STYLE = 4
    REPLY = 5
    SOURCE = 6
    FEATURE = 7
    CONTEXT = 8
    TOPIC = 9
    GIVEN = 10
    CONTEXT_PRODUCT = 11
    TOPIC_PRODUCT = 12
    GIVEN_PRODUCT = 13


LEVEL, VALUE, CONFIDENCE, CUES = range(4)
LAYER = CUES + REPLY_CUES
"""Where each of the dense features starts."""

_TO_PRODUCT = Kind.CONTEXT_PRODUCT - Kind.CONTEXT
_CELLS = 4096
_ALONE = 0.5
"""What a state is multiplied by on its own. At 1, a reply that fails in one state makes the head
expect every reply to fail there, and the others are never tried."""


@inlined
def key_for(hashed: Any, kind: Any) -> Any:
    """For numbers and arrays alike."""
    return (hashed << 4) + kind


@inlined
def kinds_of(keys: Ints) -> Ints:
    return keys & 15


class Hashed(NamedTuple):
    """A row of features for each candidate or situation. Absent ones have the value 0."""

    keys: Ints
    values: Floats

    def rows(self, start: int, stop: int) -> Hashed:
        return Hashed(self.keys[start:stop], self.values[start:stop])


class Terms(NamedTuple):
    """Hashed features, as the entries of a sparse matrix with a row for each candidate."""

    rows: Ints
    keys: Ints
    slots: Ints
    """−1 for a feature that has no weight."""
    values: Floats


class Slots(Struct, dict=True):
    """The hashed features that have a weight. They follow the dense ones, in this order."""

    first: int
    keys: Ints

    def __post_init__(self) -> None:
        if self.keys.ndim != 1 or self.keys.dtype != np.int64 or len(self.keys) >= _CELLS:
            raise ValueError("the slots are not a short row of keys")

    @property
    def end(self) -> int:
        return self.first + len(self.keys)

    @property
    def outputs(self) -> Ints:
        """The weights of what the version computes: its value and its last layer."""
        return np.append(VALUE, np.arange(LAYER, self.first))

    def kinds(self, width: int) -> Ints:
        """The kind of each weight, padded to a width."""
        kinds = np.zeros(width, np.int64)
        kinds[VALUE], kinds[CUES:LAYER], kinds[LAYER : self.first] = (
            Kind.VALUE,
            Kind.CUE,
            Kind.LAYER,
        )
        kinds[self.first : self.end] = kinds_of(self.keys)
        return kinds

    def terms(self, marks: Hashed, states: Hashed, owner: Ints) -> Terms:
        return Terms(*list_terms(*marks, *states, owner, self.table))

    @cached_property
    def table(self) -> Ints:
        """Open addressing: each cell is a key and its slot."""
        table = np.full((_CELLS, 2), -1)
        _fill(table, self.keys, self.first)
        return table


@inlined
def _cell_of(table: Ints, key: Any) -> int:
    cell: int = (key ^ key >> 4) & (_CELLS - 1)
    while table[cell, 1] >= 0 and table[cell, 0] != key:
        cell = (cell + 1) & (_CELLS - 1)
    return cell


@compiled
def _fill(table: Ints, keys: Ints, first: int) -> None:
    for at in range(len(keys)):
        cell = _cell_of(table, keys[at])
        table[cell, 0], table[cell, 1] = keys[at], first + at


@compiled
def list_terms(
    marks: Ints,
    mark_values: Floats,
    states: Ints,
    state_values: Floats,
    owner: Ints,
    table: Ints,
) -> tuple[Ints, Ints, Ints, Floats]:
    """The fields of `Terms`: each candidate's marks, its situation's states, and their products.

    A product exists only once its mark and its state both have slots. So text that is never seen
    twice costs one slot, not one for each state.
    """
    most = (marks.size + len(owner)) * (1 + states.shape[1])
    found, values = np.empty((3, most), np.int64), np.empty(most, np.float32)
    count = 0
    for row in range(len(owner)):
        start = count
        for place in range(states.shape[1]):
            key, values[count] = states[owner[row], place], state_values[owner[row], place]
            found[1, count], found[2, count] = key, table[_cell_of(table, key), 1]
            count += values[count] != 0
        end = count
        for place in range(marks.shape[1]):
            mark, value = marks[row, place], mark_values[row, place]
            if value == 0:
                continue
            slot = table[_cell_of(table, mark), 1]
            found[1, count], found[2, count], values[count] = mark, slot, value
            count += 1
            if slot < 0 or kinds_of(mark) == Kind.STYLE:
                continue
            for at in range(start, end):
                key = key_for(mix(mark, found[1, at]), kinds_of(found[1, at]) + _TO_PRODUCT)
                found[1, count], found[2, count] = key, table[_cell_of(table, key), 1]
                values[count] = value * values[at]
                count += found[2, at] >= 0
        found[0, start:count] = row
        for at in range(start, end):
            values[at] *= 1.0 if kinds_of(found[1, at]) == Kind.GIVEN else _ALONE
    return found[0, :count], found[1, :count], found[2, :count], values[:count]
