"""Dense blocks of features: sentence vectors and cues. Every value is of order 1."""

import numpy as np

from nextact_models.text.arrays import Floats
from nextact_models.text.reading import LAST, OWN, Reading
from nextact_models.text.words import TRAITS

SHOWN = 64
"""How many leading dimensions of a sentence vector the network sees."""

STATE_CUES = len(TRAITS) + 2
REPLY_CUES = len(TRAITS) + 5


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
    counts = reading.encoded.counts[: reading.size]
    vectors = reading.encoded.vectors[: reading.size]
    similar = np.vecdot(reading.recent_vectors[reading.owner], vectors[:, None])
    return np.concatenate((np.log1p(counts), 2 * similar, counts[:, :1] == 0), axis=1)
