"""Dense blocks of features: sentence vectors and cues. Every value is of order 1."""

import math

import numpy as np

from nextact_models.text.arrays import Bytes, Flags, Floats, Ints
from nextact_models.text.compiled import compiled, inlined
from nextact_models.text.encoder import Encoded
from nextact_models.text.fluency import FLUENCY, fluency, shipped_counts
from nextact_models.text.lookup import row_of, table_for
from nextact_models.text.matcher import SPREAD, STATIC, TRANSFORMER, Matcher, match, shipped_matcher
from nextact_models.text.meaning import WIDTH
from nextact_models.text.overlap import OVERLAPS, overlaps
from nextact_models.text.reading import LAST, OWN, Layout, Reading
from nextact_models.text.words import CONTENT, SALT, TRAITS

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
    return describe_states(reading.encoded.counts, reading.recent, reading.layout.depths)


@compiled
def describe_states(counts: Floats, recent: Ints, depths: Ints) -> Floats:
    cues = np.empty((len(recent), STATE_CUES), np.float32)
    for row in range(len(recent)):
        for trait in range(counts.shape[1]):
            cues[row, trait] = math.log(1 + counts[recent[row, LAST], trait])
        cues[row, -2] = math.log(1 + min(depths[row], 200) / 4)
        cues[row, -1] = math.log(1 + (recent[row, OWN] == len(counts) - 1))
    return cues


def reply_vectors(reading: Reading) -> Floats:
    """The reply, and its product with the user's last message."""
    return with_last(reading.encoded.vectors, reading.recent, reading.owner, 0, SHOWN)


def reply_details(reading: Reading) -> Floats:
    """The same for the other dimensions. Only for transformers."""
    vectors = reading.encoded.vectors
    return with_last(vectors, reading.recent, reading.owner, SHOWN, vectors.shape[1] - SHOWN)


@compiled
def with_last(vectors: Floats, recent: Ints, owner: Ints, start: int, count: int) -> Floats:
    found = np.empty((len(owner), 2 * count), np.float32)
    for text in range(len(owner)):
        reply, last = vectors[text, start:], vectors[recent[owner[text], LAST], start:]
        alone, joint = found[text], found[text, count:]
        for at in range(count):
            alone[at], joint[at] = 4 * reply[at], 16 * reply[at] * last[at]
    return found


def reply_cues(reading: Reading) -> Floats:
    """The reply's traits, how it opens and closes, and how it relates to what was said."""
    return describe_replies(
        reading.encoded, reading.layout, shipped_counts(), shipped_matcher(STATIC)
    )


@compiled
def describe_replies(encoded: Encoded, layout: Layout, counts: Bytes, matcher: Matcher) -> Floats:
    size = len(layout.owner)
    cues, follows = (
        np.empty((size, REPLY_CUES), np.float32),
        match(encoded, layout, encoded.static, matcher),
    )
    parts = (
        (_shapes(encoded.counts, encoded.traits, encoded.offsets, size), 1.0),
        (_likenesses(encoded.static, layout.recent, layout.owner), 1.0),
        (overlaps(encoded, layout), 2.0),
        (fluency(encoded, layout, counts), 1.0),
        (follows.reshape(size, 1), 1 / SPREAD),
    )
    first = 0
    for part, scale in parts:
        for row in range(size):
            for at in range(part.shape[1]):
                cues[row, first + at] = scale * part[row, at]
        first += part.shape[1]
    return cues


def reply_likeness(reading: Reading) -> Floats:
    """A transformer's view of how alike the reply and the recent messages are."""
    return _likenesses(reading.encoded.vectors, reading.recent, reading.owner)


def reply_sequel(reading: Reading) -> Floats:
    """How well the reply follows. Only for transformers in the shared space."""
    encoded, matcher = reading.encoded, shipped_matcher(TRANSFORMER)
    return match(encoded, reading.layout, encoded.vectors, matcher)[:, None] / np.float32(SPREAD)


@inlined
def _shapes(counts: Floats, traits: Flags, offsets: Ints, size: int) -> Floats:
    """An empty text's first and last words are start marks, which have no traits."""
    shapes = np.empty((size, SHAPES), np.float32)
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
    return shapes


@compiled
def _likenesses(vectors: Floats, recent: Ints, owner: Ints) -> Floats:
    """The reply's similarity to each recent message, and how nearly it is a copy of each.

    Then four that people's labels follow more closely: the best of those similarities, the last
    message's up to the point of being related, its broad part, and how broad the reply itself is.
    """
    found = np.empty((len(owner), LIKENESSES), np.float32)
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
    return found


def reply_consensus(reading: Reading) -> Floats:
    """The reply's mean similarity to its rivals. Many generators seldom stray the same way.

    A rival has no vote if it is excluded, a duplicate, or says next to nothing, as evasions do.
    A few rivals count for little.
    """
    encoded, votes = reading.encoded, (exclusions(reading), reading.keys, reading.offsets, SALT)
    return agree(encoded.vectors, encoded.counts, *votes)


def exclusions(reading: Reading) -> Flags:
    return np.array([each.exclude for each in reading.candidates], np.bool_)


@compiled
def agree(
    vectors: Floats, counts: Floats, excluded: Flags, keys: Ints, offsets: Ints, salt: int
) -> Floats:
    agreement = np.empty((len(excluded), 1), np.float32)
    for situation in range(len(offsets) - 1):
        first, end = offsets[situation], offsets[situation + 1]
        total, votes = np.zeros(vectors.shape[1], np.float32), 0
        voters = table_for(end - first, 0)
        for row in range(first, end):
            voter = row_of(voters, keys[row] + 1, salt)
            if counts[row, CONTENT] > 1 and not excluded[row] and not voters[voter, 0]:
                voters[voter, 0], votes = keys[row] + 1, votes + 1
                for at in range(len(total)):
                    total[at] += vectors[row, at]
        for row in range(first, end):
            own, similar = counts[row, CONTENT] > 1 and not excluded[row], np.float32(0)
            for at in range(len(total)):
                similar += total[at] * vectors[row, at]
            agreement[row, 0] = 4 * (similar - own) / max(votes - own, _QUORUM)
    return agreement
