"""How much a reply reads like something that a person would write, from hashed n-gram counts."""

from functools import cache

import numpy as np
from safetensors.numpy import load_file

from nextact_models.text.arrays import Bytes, Floats, Ints
from nextact_models.text.compiled import compiled
from nextact_models.text.encoder import FILES, Encoded
from nextact_models.text.reading import Layout, mix

FLUENCY = 8

_WORD_SLOTS, _GRAM_SLOTS = 1 << 18, 1 << 21
SLOTS = _WORD_SLOTS + 2 * _GRAM_SLOTS
"""How many counters there are for words, bigrams and trigrams."""
STEPS = 16
"""A counter holds STEPS · log(1 + count), in a byte."""

_LOG_WORDS = 14 * STEPS
_SOFTPLUS = np.logaddexp(0, np.arange(-256, 512) / STEPS) * STEPS
"""Turns the logarithm of a count, plus 256, into what its counter would hold."""
_SCALES = np.array([2, 1 / STEPS, 2 / STEPS, 4 / STEPS, 8 / STEPS, 2, 2, 1 / STEPS / 4], np.float32)


@compiled
def counters(encoded: Encoded, layout: Layout) -> Ints:
    """For each word of the candidates, its counter, and those of the two n-grams that it opens."""
    words, bigrams = encoded.words, layout.bigrams
    slots = np.empty((encoded.offsets[len(layout.owner)], 3), np.int64)
    for at in range(len(slots)):
        # A text's last trigram would reach into the next text, which opens as the first does.
        trigram = 0 if words[at + 1] == words[0] else mix(words[at], bigrams[at + 1])
        slots[at, 0] = words[at] & (_WORD_SLOTS - 1)
        slots[at, 1] = _WORD_SLOTS + (bigrams[at] & (_GRAM_SLOTS - 1))
        slots[at, 2] = _WORD_SLOTS + _GRAM_SLOTS + (trigram & (_GRAM_SLOTS - 1))
    return slots


@compiled
def fluency(encoded: Encoded, layout: Layout, counts: Bytes) -> Floats:
    """Means over a reply's words: how common they are, and how expected in this order.

    An n-gram that is rarer than its parts predict is evidence of garbling. One that is merely
    unseen is not, so unusual subjects and other languages are not punished for it.
    """
    slots, offsets = counters(encoded, layout), encoded.offsets
    means = np.empty((len(layout.owner), FLUENCY), np.float32)
    logs = np.empty(slots.shape, np.uint8)
    for at in range(len(slots)):  # In a loop of their own, the cache misses overlap.
        for size in range(3):
            logs[at, size] = counts[slots[at, size]]
    for text in range(len(means)):
        start, end = offsets[text], offsets[text + 1]
        common = pairs = triples = odd_pairs = odd_triples = seen_pairs = seen_triples = pair = 0.0
        for at in range(start, end):
            word, bigram, trigram = np.int64(logs[at, 0]), np.int64(logs[at, 1]), logs[at, 2]
            after = at + 1 if at + 1 < end else start
            word_after, bigram_after = np.int64(logs[after, 0]), np.int64(logs[after, 1])
            # How far each count exceeds what its parts predict: c(a) c(b) / N, c(ab) c(bc) / c(b).
            pair = bigram - _SOFTPLUS[256 + word + word_after - _LOG_WORDS]
            triple = (trigram - _SOFTPLUS[256 + bigram + bigram_after - word_after]) * (after > at)
            common += word / (4 * STEPS) - 2
            pairs, odd_pairs = pairs + pair, odd_pairs + min(pair, 0.0)
            triples, odd_triples = triples + triple, odd_triples + min(triple, 0.0)
            seen_pairs, seen_triples = seen_pairs + (bigram > 0), seen_triples + (trigram > 0)
        sums = (common, pairs, triples, odd_pairs, odd_triples, seen_pairs, seen_triples)
        for column, total in enumerate(sums):
            means[text, column] = _SCALES[column] * total / (end - start)
        means[text, -1] = _SCALES[-1] * min(pair, 0.0)
    return means


@cache
def shipped_counts() -> Bytes:
    return load_file(FILES / "ngrams.safetensors")["counts"]
