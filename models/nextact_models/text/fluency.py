"""How much a reply reads like something that a person would write, from hashed n-gram counts."""

from functools import cache

import numpy as np
from safetensors.numpy import load_file

from nextact_models.text.arrays import Floats, Ints
from nextact_models.text.encoder import FILES
from nextact_models.text.reading import Reading, mix

FLUENCY = 8

SLOTS = np.array([[1 << 18], [1 << 21], [1 << 21]])
"""How many counters there are for words, for bigrams and for trigrams."""
STEPS = 16
"""A counter holds STEPS · log(1 + count), in a byte."""

_STARTS = SLOTS.cumsum(0) - SLOTS
_LOG_WORDS = 14.0


def counters(reading: Reading, texts: int) -> Ints:
    """For each word of the first texts, its counter, and those of the two n-grams that it opens."""
    offsets = reading.encoded.offsets[: texts + 1]
    words, bigrams = reading.encoded.words[: offsets[-1]], reading.bigrams[: offsets[-1] + 1]
    trigrams = mix(words, bigrams[1:])
    # A text's last trigram would reach into the next text.
    trigrams[offsets[1:] - 1] = 0
    slots: Ints = (np.array((words, bigrams[:-1], trigrams)) & (SLOTS - 1)) + _STARTS
    return slots


def fluency(reading: Reading) -> Floats:
    """Means over a reply's words: how common they are, and how expected in this order.

    An n-gram that is rarer than its parts predict is evidence of garbling. One that is merely
    unseen is not, so unusual subjects and other languages are not punished for it.
    """
    offsets = reading.encoded.offsets[: reading.size + 1]
    logs = _counts().take(counters(reading, reading.size)) * np.float32(1 / STEPS)
    following = np.concatenate((logs[:2, 1:], logs[:2, :1]), axis=1)
    rows = np.empty((FLUENCY - 1, offsets[-1]), np.float32)
    rows[0] = logs[0] / 4 - 2
    expected = rows[1:3]
    expected[0] = logs[0] + following[0] - _LOG_WORDS
    expected[1] = logs[1] + following[1] - following[0]
    np.subtract(logs[1:], np.log1p(np.exp(expected)), out=expected)
    expected[1, offsets[1:] - 1] = 0
    np.minimum(expected, 0, out=rows[3:5])
    rows[5:7] = logs[1:] > 0
    means = np.empty((reading.size, FLUENCY), np.float32)
    means[:, :-1] = np.add.reduceat(rows, offsets[:-1], axis=1).T
    means[:, :-1] /= reading.lengths[: reading.size, None]
    means[:, -1] = rows[3, offsets[1:] - 1] / 8
    return means * _SCALES


_SCALES = np.array([2, 1, 2, 4, 8, 2, 2, 2], np.float32)


@cache
def _counts() -> np.ndarray:
    return load_file(FILES / "ngrams.safetensors")["counts"]
