"""φ, the features of the linear head that serving, exploration and online learning share.

A frozen network cannot tell a new source or canned reply from any other, so beside its last layer
φ has *marks* (the reply, its source, its features), *states* (what was just said, the turn, the
request's features), and each mark times each state. A reply's style is a mark without products: it
stands in for a source that is not given. All are known by hashed keys, and a bounded set of them
has a slot in the head. Where a version knows families, a reply's family stands in for its text, and
the user's answers so far for what was just said.

Every feature is scaled to its prior's standard deviation, so the prior starts as the identity.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nextact_models.dialogue.situation import Features
from nextact_models.policy.slots import (
    CONFIDENCE,
    CUES,
    LAYER,
    LEVEL,
    VALUE,
    Hashed,
    Kind,
    Slots,
    Terms,
    key_for,
)
from nextact_models.policy.weights import Pass
from nextact_models.simulator.lookahead import Sight
from nextact_models.simulator.recognition import ANSWERS, UNKNOWN, Known
from nextact_models.text.arrays import Floats, Ints, Sparse
from nextact_models.text.compiled import compiled, inlined
from nextact_models.text.hashed import HABITS, named
from nextact_models.text.reading import LAST, OWN, Layout, Reading, mix
from nextact_models.text.words import key_of

_SOURCE, _REPLY, _FEATURE, _STYLE = 0.6, 0.5, 0.5, 0.14
_LEVEL, _VALUE, _CONFIDENCE, _CUE = 1.0, 0.6, 3.0, 0.11
_LABEL_LAYER, _OUTCOME_LAYER = 0.03, 0.1
_SAID, _TURN, _ABSTRACT, _TOPIC, _GIVEN = 0.6, 0.4, 0.6, 0.6, 1.0
_ANSWER = 1.8

DISTRUST = -1 / _VALUE
"""The weight at which the head cancels the version's value."""

_TOPIC_WIDTH = ANSWERS
_LAST_TURN = 8
_MOST_FEATURES = 48
"""Of a request's or a candidate's features, only so many entries are read."""

_CONTEXTS = 4


class Basis(NamedTuple):
    """The features of a batch of situations, before they are given slots."""

    dense: Floats
    marks: Hashed
    """Each candidate's reply, its source, its style and then its features."""
    states: Hashed
    owner: Ints
    abstract: Sequence[str] | None

    def terms(self, slots: Slots) -> Terms:
        return slots.terms(self.marks, self.states, self.owner)

    def design(self, terms: Terms, width: int) -> Floats:
        """φ for each candidate."""
        # Whatever has no slot lands in a spare last column.
        phi = np.zeros((len(self.owner), width + 1), np.float32)
        phi[:, : self.dense.shape[1]] = self.dense
        np.add.at(phi.ravel(), terms.rows * (width + 1) + terms.slots, terms.values)
        return phi[:, :width]


def basis_of(reading: Reading, labels: Pass, sight: Sight) -> Basis:
    """The label network's last layer is read unless another network gave Q."""
    layer, scale = (
        (labels.phi, _LABEL_LAYER) if sight.layer is None else (sight.layer, _OUTCOME_LAYER)
    )
    names = np.array([*map(key_of, sight.states or ())], np.int64)
    outputs = sight.q, labels.gaps, labels.cues, layer, scale
    said = reading.layout, reading.encoded.vectors, labels.style, names
    dense, of_replies, of_states = _fixed(*outputs, *said, sight.known or UNKNOWN)
    marks, states = Hashed(*of_replies), Hashed(*of_states)
    if not reading.is_plain:
        offered, given = reading.candidates, reading.situations
        marks = _extended(marks, [each.features for each in offered], Kind.FEATURE, _FEATURE)
        states = _extended(states, [each.features for each in given], Kind.GIVEN, _GIVEN)
    return Basis(dense, marks, states, reading.owner, sight.states)


@inlined
def _blank(rows: int, columns: int) -> tuple[Ints, Floats]:
    return np.zeros((rows, columns), np.int64), np.zeros((rows, columns), np.float32)


def _extended(fixed: Hashed, given: Sequence[Features | None], kind: Kind, scale: float) -> Hashed:
    """With the callers' features in further columns."""
    if not any(given):
        return fixed
    return Hashed(*_widened(*fixed, named(given).arrays, int(kind), scale))


@compiled
def _widened(
    keys: Ints, values: Floats, given: Sparse, kind: int, scale: float
) -> tuple[Ints, Floats]:
    (columns, weights, offsets), first, most = given, keys.shape[1], 0
    for row in range(len(keys)):
        most = max(most, min(offsets[row + 1] - offsets[row], _MOST_FEATURES))
    all_keys, all_values = _blank(len(keys), first + most)
    for row in range(len(keys)):
        for at in range(first):
            all_keys[row, at], all_values[row, at] = keys[row, at], values[row, at]
        for at in range(min(offsets[row + 1] - offsets[row], most)):
            all_keys[row, first + at] = key_for(columns[offsets[row] + at], kind)
            all_values[row, first + at] = scale * weights[offsets[row] + at]
    return all_keys, all_values


@compiled
def _fixed(
    q: Floats,
    gaps: Floats,
    cues: Floats,
    layer: Floats,
    scale: float,
    layout: Layout,
    vectors: Floats,
    style: Ints,
    names: Ints,
    known: Known,
) -> tuple[Floats, tuple[Ints, Floats], tuple[Ints, Floats]]:
    """The dense features, the marks and the states, but for the callers' own."""
    return (
        _dense(q, gaps, cues, layer, scale),
        _marks(layout, style, known[0]),
        _states(layout, vectors, names, known[1]),
    )


@inlined
def _dense(q: Floats, gaps: Floats, cues: Floats, layer: Floats, scale: float) -> Floats:
    dense = np.empty((len(q), LAYER + layer.shape[1]), np.float32)
    for row in range(len(dense)):
        dense[row, LEVEL], dense[row, VALUE] = _LEVEL, _VALUE * q[row]
        # The confidence gap has its own wide prior, so misleading confidences are soon overruled.
        dense[row, CONFIDENCE] = _CONFIDENCE * gaps[row]
        for at in range(cues.shape[1]):
            dense[row, CUES + at] = _CUE * cues[row, at]
        for at in range(layer.shape[1]):
            dense[row, CUES + cues.shape[1] + at] = scale * layer[row, at]
    return dense


@inlined
def _marks(layout: Layout, style: Ints, families: Ints) -> tuple[Ints, Floats]:
    texts, sources = layout.keys, layout.sources
    keys, values = _blank(len(layout.owner), 2 + HABITS)
    for row in range(len(keys)):
        reply = families[row] if len(families) and families[row] else texts[row]
        keys[row, 0], values[row, 0] = key_for(reply, Kind.REPLY), _REPLY * (reply != 0)
        keys[row, 1] = key_for(sources[row], Kind.SOURCE)
        values[row, 1] = _SOURCE * (sources[row] != 0)
        for at in range(HABITS):
            keys[row, 2 + at] = key_for(style[HABITS * row + at], Kind.STYLE)
            values[row, 2 + at] = _STYLE
    return keys, values


@inlined
def _states(layout: Layout, vectors: Floats, names: Ints, answers: Ints) -> tuple[Ints, Floats]:
    """The last thing that each side said, the turn, the abstract state and the user's topic."""
    texts, sources, recent = layout.keys, layout.sources, layout.recent
    own, offsets = layout.own, layout.message_offsets
    keys, values = _blank(len(recent), _CONTEXTS + _TOPIC_WIDTH)
    scales = (_SAID, _SAID, _TURN, _ABSTRACT)
    for row in range(len(keys)):
        last, answer, turn, squares = recent[row, LAST], recent[row, OWN], 0, 1e-12
        for message in range(offsets[row], offsets[row + 1]):
            turn += own[message]
        keys[row, 0], keys[row, 1] = texts[last] + sources[last], texts[answer] + sources[answer]
        keys[row, 2], keys[row, 3] = min(turn, _LAST_TURN), names[row] if len(names) else 0
        for at in range(_CONTEXTS):
            values[row, at] = scales[at] * (keys[row, at] != 0)
            keys[row, at] = key_for(mix(keys[row, at], at), Kind.CONTEXT)
        if len(answers) and answers[row, 0]:
            values[row, 0] = values[row, 1] = 0
            for at in range(ANSWERS):
                keys[row, _CONTEXTS + at] = key_for(_TOPIC_WIDTH + answers[row, at], Kind.TOPIC)
                values[row, _CONTEXTS + at] = _ANSWER * (answers[row, at] != 0)
            continue
        for at in range(_TOPIC_WIDTH):
            squares += vectors[last, at] ** 2
        for at in range(_TOPIC_WIDTH):
            keys[row, _CONTEXTS + at] = key_for(at, Kind.TOPIC)
            values[row, _CONTEXTS + at] = _TOPIC * vectors[last, at] / squares**0.5
    return keys, values
