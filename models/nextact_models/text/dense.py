"""Dense blocks of features: sentence vectors and cues. Every value is of order 1."""

import math

import numpy as np

from nextact_models.text.arrays import Flags, Floats, Ints
from nextact_models.text.compiled import compiled
from nextact_models.text.fluency import FLUENCY, fluency
from nextact_models.text.matcher import STATIC, TRANSFORMER, match
from nextact_models.text.meaning import WIDTH
from nextact_models.text.overlap import OVERLAPS, overlaps
from nextact_models.text.reading import LAST, OWN, Reading
from nextact_models.text.words import CONTENT, TRAITS

SHOWN = 64
"""How many leading dimensions of a sentence vector the network sees."""

DETAILS = 2 * (WIDTH - SHOWN)
STATE_CUES = len(TRAITS) + 2
_OPENINGS = np.arange(TRAITS.index("wh"), TRAITS.index("assent") + 1)
_CLOSINGS = np.arange(TRAITS.index("question"), TRAITS.index("period") + 1)
SHAPES = len(TRAITS) + len(_OPENINGS) + len(_CLOSINGS)
_NEAR_COPY, _RELATED = 0.6, 0.3
_BROAD = 16
"""The leading dimensions of a vector tell the kind of remark more than its subject."""
_QUORUM = 8

LIKENESSES = 12
REPLY_CUES = SHAPES + LIKENESSES + OVERLAPS + FLUENCY + 1


def state_vectors(reading: Reading) -> Floats:
    """The user's last message and the bot's."""
    said = reading.encoded.vectors[reading.recent[:, LAST : OWN + 1], :SHOWN]
    return 4 * said.reshape(-1, 2 * SHOWN)


def state_cues(reading: Reading) -> Floats:
    """The traits of the user's last message, the depth, and whether the bot has yet to speak."""
    depths = np.array([each.earlier + len(each.messages) for each in reading.situations], np.int64)
    return _describe_states(reading.encoded.counts, reading.recent, depths)


@compiled
def _describe_states(counts: Floats, recent: Ints, depths: Ints) -> Floats:
    cues = np.empty((len(recent), STATE_CUES), np.float32)
    for row in range(len(recent)):
        for trait in range(counts.shape[1]):
            cues[row, trait] = math.log(1 + counts[recent[row, LAST], trait])
        cues[row, -2] = math.log(1 + min(depths[row], 200) / 4)
        cues[row, -1] = math.log(1 + (recent[row, OWN] == len(counts) - 1))
    return cues


def reply_vectors(reading: Reading) -> Floats:
    """The reply, and its product with the user's last message."""
    return _with_last(reading.encoded.vectors, reading.recent, reading.owner, 0, SHOWN)


def reply_details(reading: Reading) -> Floats:
    """The same for the other dimensions. Only for transformers."""
    vectors = reading.encoded.vectors
    return _with_last(vectors, reading.recent, reading.owner, SHOWN, vectors.shape[1] - SHOWN)


@compiled
def _with_last(vectors: Floats, recent: Ints, owner: Ints, start: int, count: int) -> Floats:
    found = np.empty((len(owner), 2 * count), np.float32)
    for text in range(len(owner)):
        reply, last = vectors[text, start:], vectors[recent[owner[text], LAST], start:]
        alone, joint = found[text], found[text, count:]
        for at in range(count):
            alone[at], joint[at] = 4 * reply[at], 16 * reply[at] * last[at]
    return found


def reply_cues(reading: Reading) -> Floats:
    """The reply's traits, how it opens and closes, and how it relates to what was said."""
    encoded, shapes = reading.encoded, np.empty((reading.size, SHAPES), np.float32)
    _find_shapes(encoded.counts, encoded.traits, encoded.offsets, shapes)
    related = _likenesses(reading, encoded.static), 2 * overlaps(reading)
    follows = match(reading, encoded.static, STATIC)[:, None] / 3
    return np.concatenate((shapes, *related, fluency(reading), follows), axis=1)


def reply_likeness(reading: Reading) -> Floats:
    """A transformer's view of how alike the reply and the recent messages are."""
    return _likenesses(reading, reading.encoded.vectors)


def reply_sequel(reading: Reading) -> Floats:
    """How well the reply follows. Only for transformers in the shared space."""
    return match(reading, reading.encoded.vectors, TRANSFORMER)[:, None] / np.float32(3)


def _likenesses(reading: Reading, vectors: Floats) -> Floats:
    """The reply's similarity to each recent message, and how nearly it is a copy of each.

    Then four that people's labels follow more closely: the best of those similarities, the last
    message's up to the point of being related, its broad part, and how broad the reply itself is.
    """
    found = np.empty((reading.size, LIKENESSES), np.float32)
    _compare(vectors, reading.recent, reading.owner, found)
    return found


@compiled
def _find_shapes(counts: Floats, traits: Flags, offsets: Ints, shapes: Floats) -> None:
    """An empty text's first and last words are start marks, which have no traits."""
    for text in range(len(shapes)):
        column = counts.shape[1]
        for trait in range(column):
            shapes[text, trait] = math.log(1 + counts[text, trait]) if counts[text, trait] else 0.0
        for opening in _OPENINGS:
            shapes[text, column] = traits[offsets[text] + 1, opening]
            column += 1
        for closing in _CLOSINGS:
            shapes[text, column] = traits[offsets[text + 1] - 1, closing]
            column += 1


@compiled
def _compare(vectors: Floats, recent: Ints, owner: Ints, found: Floats) -> None:
    for text in range(len(found)):
        best = kind = broad = np.float32(0)
        for column in range(4):
            other, similar = recent[owner[text], column], np.float32(0)
            for at in range(vectors.shape[1]):
                similar += vectors[text, at] * vectors[other, at]
            found[text, column] = 2 * similar
            found[text, 4 + column] = 4 * max(float(similar) - _NEAR_COPY, 0.0)
            best = max(best, found[text, column])
        for at in range(_BROAD):
            kind += vectors[text, at] * vectors[recent[owner[text], LAST], at]
            broad += vectors[text, at] * vectors[text, at]
        found[text, 8], found[text, 9] = best, 2 * min(found[text, LAST], 2 * _RELATED)
        found[text, 10], found[text, 11] = 4 * kind, 4 * broad


def reply_consensus(reading: Reading) -> Floats:
    """The reply's mean similarity to its rivals. Many generators seldom stray the same way.

    A rival has no vote if it is excluded, a duplicate, or says next to nothing, as evasions do.
    A few rivals count for little.
    """
    identities = list(zip(reading.owner.tolist(), reading.keys.tolist(), strict=False))
    contents = reading.encoded.counts[: reading.size, CONTENT].tolist()
    firsts: dict[tuple[int, int], int] = {}
    # For each reply, the row that casts its vote, or −1.
    voters = [
        firsts.setdefault(identities[row], row) if contents[row] > 1 and not each.exclude else -1
        for row, each in enumerate(reading.candidates)
    ]
    agreement = np.empty((reading.size, 1), np.float32)
    _agree(reading.encoded.vectors, np.array(voters, np.int64), reading.offsets, agreement)
    return agreement


@compiled
def _agree(vectors: Floats, voters: Ints, offsets: Ints, agreement: Floats) -> None:
    for situation in range(len(offsets) - 1):
        total, votes = np.zeros(vectors.shape[1], np.float32), 0
        for row in range(offsets[situation], offsets[situation + 1]):
            if voters[row] == row:
                votes += 1
                for at in range(len(total)):
                    total[at] += vectors[row, at]
        for row in range(offsets[situation], offsets[situation + 1]):
            own, similar = voters[row] >= 0, np.float32(0)
            for at in range(len(total)):
                similar += total[at] * vectors[row, at]
            agreement[row, 0] = 4 * (similar - own) / max(votes - own, _QUORUM)
