"""φ, the features of the linear head that serving, exploration and online learning share.

A frozen network cannot tell a new source or canned reply from any other, so beside its last layer
φ has *marks* (the reply, its source, its features), *states* (what was just said, the turn, the
request's features), and each mark times each state. A reply's style is a mark without products: it
stands in for a source that is not given. All are known by hashed keys, and a bounded set of them
has a slot in the head.

Every feature is scaled to its prior's standard deviation, so the prior starts as the identity.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from nextact_models.dialogue.situation import Features
from nextact_models.text.arrays import Floats, Ints, unit_rows
from nextact_models.text.dense import REPLY_CUES
from nextact_models.text.features import Batch
from nextact_models.text.hashed import named, reply_style
from nextact_models.text.reading import LAST, OWN, Reading, mix
from nextact_models.text.words import key_of

_SOURCE, _REPLY, _FEATURE, _STYLE = 0.5, 0.5, 0.5, 0.2
_LEVEL, _VALUE, _CONFIDENCE, _LAYER, _CUE = 1.0, 0.6, 3.0, 0.1, 0.05
_SAID, _TURN, _ABSTRACT, _TOPIC, _GIVEN = 0.5, 0.5, 0.7, 0.5, 1.0

_TOPIC_WIDTH = 16
_LAST_TURN = 8
_MOST_FEATURES = 48
"""Of a request's or a candidate's features, only so many entries are read."""

_SIGNALS = 3
_FIXED_STATES = 4 + _TOPIC_WIDTH


class Kind(IntEnum):
    """Features of one kind share a prior variance. A key's last four bits are its kind."""

    FIXED = 0
    CUE = 1
    LAYER = 2
    REPLY = 3
    SOURCE = 4
    FEATURE = 5
    CONTEXT = 6
    TOPIC = 7
    GIVEN = 8
    CONTEXT_PRODUCT = 9
    TOPIC_PRODUCT = 10
    GIVEN_PRODUCT = 11
    STYLE = 12


_KIND_BITS = 15
_TO_PRODUCT = Kind.CONTEXT_PRODUCT - Kind.CONTEXT
_MARK_KINDS = np.array([[Kind.REPLY], [Kind.SOURCE]])
_HAS_PRODUCTS = np.isin(np.arange(len(Kind)), (Kind.REPLY, Kind.SOURCE, Kind.FEATURE))
_STATE_KINDS = np.array([Kind.CONTEXT] * 4 + [Kind.TOPIC] * _TOPIC_WIDTH)
_STATE_PLACES = np.arange(_FIXED_STATES)


def kinds_of(keys: Ints) -> Ints:
    return keys & _KIND_BITS


def _keys(hashes: Ints, kinds: Ints | int) -> Ints:
    return (hashes << 4) + kinds


class Terms(NamedTuple):
    """Hashed features, as the entries of a sparse matrix with a row for each candidate."""

    rows: Ints
    keys: Ints
    values: Floats


_NO_TERMS = Terms(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))


class Slots(Struct, dict=True):
    """The hashed features that have a weight. They follow the dense ones, in this order."""

    first: int
    keys: Ints

    @property
    def end(self) -> int:
        return self.first + len(self.keys)

    def kinds(self, width: int) -> Ints:
        """The kind of each weight, padded to a width."""
        kinds = np.zeros(width, np.int64)
        kinds[_SIGNALS : self.first] = Kind.LAYER
        kinds[_SIGNALS : _SIGNALS + REPLY_CUES] = Kind.CUE
        kinds[self.first : self.end] = kinds_of(self.keys)
        return kinds

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        order = self.keys.argsort()
        return np.append(self.keys[order], 1 << 40), np.append(order + self.first, -1)

    def find(self, keys: Ints) -> Ints:
        """The slot of each key, or −1."""
        known, slots = self._sorted
        places = known.searchsorted(keys)
        return np.where(known[places] == keys, slots[places], -1)


class Basis(NamedTuple):
    """The features of a batch of situations, before they are given slots."""

    dense: Floats
    marks: Terms
    """Each candidate's reply, then each one's source, then their styles and features."""
    state_keys: Ints
    """A row for each situation. Absent states have the value 0."""
    state_values: Floats
    owner: Ints
    abstract: Sequence[str] | None

    @property
    def replies(self) -> Ints:
        """A hash of each candidate's text, or 0."""
        return self.marks.keys[: len(self.owner)] >> 4

    @property
    def sources(self) -> Ints:
        return self.marks.keys[len(self.owner) : 2 * len(self.owner)] >> 4

    def design(self, slots: Slots, width: int) -> tuple[Floats, Terms, Terms]:
        """φ for each candidate, then the marks and the products that have no slot in it.

        A product exists only once its mark and its state both have slots. So text that is never
        seen twice costs one slot, not one for each state.
        """
        if not len(slots.keys) and width == slots.first:
            return self.dense, self.marks, _NO_TERMS
        rows, keys, values = self.marks
        # Whatever has no slot lands in a spare last column.
        phi = np.zeros((len(self.owner), width + 1), np.float32)
        phi[:, : slots.first] = self.dense
        mark_slots = slots.find(keys)
        phi[rows, mark_slots] = values
        state_slots = slots.find(self.state_keys)
        everyone = np.arange(len(self.owner))[:, None]
        phi[everyone, state_slots[self.owner]] = self.state_values[self.owner]

        known = mark_slots >= 0
        new_marks = Terms(rows, keys, values * ~known)
        (crossed,) = (known & _HAS_PRODUCTS[kinds_of(keys)]).nonzero()
        if not len(crossed):
            return phi[:, :width], new_marks, _NO_TERMS
        rows = rows[crossed]
        owners = self.owner[rows]
        states = self.state_keys[owners]
        keys = _keys(mix(keys[crossed, None], states), kinds_of(states) + _TO_PRODUCT).ravel()
        values = (values[crossed, None] * (self.state_values * (state_slots >= 0))[owners]).ravel()
        rows = rows.repeat(self.state_keys.shape[1])
        product_slots = slots.find(keys)
        phi[rows, product_slots] = values
        return phi[:, :width], new_marks, Terms(rows, keys, values * (product_slots < 0))


def basis_of(
    reading: Reading, batch: Batch, layer: Floats, q: Floats, abstract: Sequence[str] | None
) -> Basis:
    """`layer` and `q` are the network's last layer and output; `abstract` names the states."""
    cues = batch.blocks["reply_cues"]
    assert isinstance(cues, np.ndarray)
    dense = np.empty((reading.size, _SIGNALS + REPLY_CUES + layer.shape[1]), np.float32)
    dense[:, 0] = _LEVEL
    # The confidence gap has its own wide prior, so misleading confidences are soon overruled.
    dense[:, 1] = _VALUE * q
    dense[:, 2] = _CONFIDENCE * batch.confidence
    dense[:, _SIGNALS : _SIGNALS + REPLY_CUES] = _CUE * cues
    dense[:, _SIGNALS + REPLY_CUES :] = _LAYER * layer
    return Basis(dense, _marks(reading), *_states(reading, abstract), reading.owner, abstract)


def _marks(reading: Reading) -> Terms:
    size = reading.size
    hashes = np.concatenate((reading.keys[:size], reading.sources[:size])).reshape(2, size)
    keys = _keys(hashes, _MARK_KINDS).ravel()
    values = ((hashes != 0) * np.array([[_REPLY], [_SOURCE]], np.float32)).ravel()
    rows, style = np.arange(size), reply_style(reading)
    styled = rows.repeat(style.offsets[1:] - style.offsets[:-1])
    parts = [
        (np.concatenate((rows, rows)), keys, values),
        (styled, _keys(style.columns, Kind.STYLE), _STYLE * style.weights),
    ]
    given = [each.features for each in reading.candidates]
    if any(given):
        owners, _, columns, weights = _entries(given)
        parts.append((owners, _keys(columns, Kind.FEATURE), _FEATURE * weights))
    return Terms(*map(np.concatenate, zip(*parts, strict=True)))


def _states(reading: Reading, abstract: Sequence[str] | None) -> tuple[Ints, Floats]:
    count = len(reading.situations)
    hashes = np.zeros((count, _FIXED_STATES), np.int64)
    values = np.empty((count, _FIXED_STATES), np.float32)
    said = reading.recent[:, LAST : OWN + 1]
    hashes[:, :2] = reading.keys[said] + reading.sources[said]
    hashes[:, 2] = np.bincount(reading.message_owner[reading.own], minlength=count)
    np.minimum(hashes[:, 2], _LAST_TURN, out=hashes[:, 2])
    if abstract:
        hashes[:, 3] = [key_of(name) for name in abstract]
    values[:, :4] = (hashes[:, :4] != 0) * np.array([_SAID, _SAID, _TURN, _ABSTRACT], np.float32)
    values[:, 4:] = _TOPIC * unit_rows(reading.recent_vectors[:, LAST, :_TOPIC_WIDTH])
    keys = _keys(mix(hashes, _STATE_PLACES), _STATE_KINDS)
    given = [each.features for each in reading.situations]
    if not any(given):
        return keys, values
    owners, places, columns, weights = _entries(given)
    more_keys = np.full((count, places.max() + 1), Kind.GIVEN)
    more_values = np.zeros(more_keys.shape, np.float32)
    more_keys[owners, places] = _keys(columns, Kind.GIVEN)
    more_values[owners, places] = _GIVEN * weights
    return np.hstack((keys, more_keys)), np.hstack((values, more_values))


def _entries(given: Sequence[Features | None]) -> tuple[Ints, Ints, Ints, Floats]:
    """The row, the place in that row, the hash and the weight of the callers' features."""
    bags = named(given)
    owners = np.arange(len(given)).repeat(np.diff(bags.offsets))
    places = np.arange(len(owners)) - bags.offsets[owners]
    read = places < _MOST_FEATURES
    return owners[read], places[read], bags.columns[read], bags.weights[read]
