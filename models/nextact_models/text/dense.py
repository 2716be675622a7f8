"""Dense blocks of features: sentence vectors and cues. Every value is of order 1."""

import numpy as np
import torch

from nextact_models.text.arrays import Bags, Floats
from nextact_models.text.fluency import FLUENCY, fluency
from nextact_models.text.matcher import match
from nextact_models.text.overlap import OVERLAPS, overlaps
from nextact_models.text.reading import LAST, OWN, Reading
from nextact_models.text.words import TRAITS

SHOWN = 64
"""How many leading dimensions of a sentence vector the network sees."""

STATE_CUES = len(TRAITS) + 2
_OPENINGS = slice(TRAITS.index("wh"), TRAITS.index("thanks") + 1)
_CLOSINGS = slice(TRAITS.index("question"), TRAITS.index("period") + 1)
_NEAR_COPY = 0.6
_QUORUM = 8

REPLY_CUES = len(TRAITS + TRAITS[_OPENINGS] + TRAITS[_CLOSINGS]) + 8 + OVERLAPS + FLUENCY + 1


def state_vectors(reading: Reading) -> Floats:
    """The user's last message and the bot's."""
    return 4 * reading.recent_vectors[:, LAST : OWN + 1, :SHOWN].reshape(-1, 2 * SHOWN)


def state_cues(reading: Reading) -> Floats:
    cues = np.empty((len(reading.situations), STATE_CUES), np.float32)
    cues[:, :-2] = reading.encoded.counts[reading.recent[:, LAST]]
    cues[:, -2] = [min(each.earlier + len(each.messages), 200) / 4 for each in reading.situations]
    cues[:, -1] = reading.recent[:, OWN] == len(reading.keys) - 1
    return np.log1p(cues)


def reply_vectors(reading: Reading) -> Floats:
    """The reply, and its product with the user's last message."""
    reply = reading.encoded.vectors[: reading.size, :SHOWN]
    last = reading.recent_vectors[reading.owner, LAST, :SHOWN]
    return np.concatenate((4 * reply, 16 * reply * last), axis=1)


def reply_cues(reading: Reading) -> Floats:
    """The reply's traits, how it opens and closes, and how it relates to what was said."""
    encoded, size = reading.encoded, reading.size
    similar = np.vecdot(reading.recent_vectors[reading.owner], encoded.vectors[:size, None])
    # An empty text's first and last words are start marks, which have no traits.
    cues = (
        np.log1p(encoded.counts[:size]),
        encoded.traits[encoded.offsets[:size] + 1, _OPENINGS],
        encoded.traits[encoded.offsets[1 : size + 1] - 1, _CLOSINGS],
        2 * similar,
        4 * np.maximum(similar - _NEAR_COPY, 0),
        2 * overlaps(reading),
        fluency(reading),
        match(reading)[:, None] / 3,
    )
    return np.concatenate(cues, axis=1)


def reply_consensus(reading: Reading) -> Floats:
    """The reply's mean similarity to its rivals. Many generators seldom stray the same way.

    Ineligible rivals and duplicates have no vote, and a few rivals count for little.
    """
    voters: list[int] = []
    offsets = [0]
    for situation, start in zip(reading.situations, reading.offsets.tolist(), strict=False):
        numbered = enumerate(situation.candidates, start)
        voters += {each.text: row for row, each in numbered if each.text and each.eligible}.values()
        offsets.append(len(voters))
    bounds = np.array(offsets)
    shares = (1 / np.maximum(bounds[1:] - bounds[:-1] - 1, _QUORUM)).astype(np.float32)
    vectors = reading.encoded.vectors[: reading.size]
    votes = Bags(np.array(voters, np.int64), np.ones(len(voters), np.float32), bounds, reading.size)
    totals = votes.times(torch.from_numpy(vectors)).numpy()
    agreement = np.vecdot(vectors, totals[reading.owner] - vectors) * shares[reading.owner]
    column: Floats = 4 * agreement[:, None]
    return column
