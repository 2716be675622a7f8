"""The dialogue act, the sentiment and the genericness of an utterance (Serban et al., 2018).

Acts and sentiments are linear classifiers, which `recipes.speech` fits. An utterance is generic
when it has only stop words.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from nextact_models.text.arrays import Flags, Floats, Ints
from nextact_models.text.encoder import FILES, Encoded
from nextact_models.text.words import CONTENT, WORD

ACTS = (
    "accept",
    "reject",
    "request",
    "politics",
    "generic_question",
    "personal_question",
    "statement",
    "greeting",
    "goodbye",
    "other",
)
SENTIMENTS = ("negative", "neutral", "positive")


class Speech(NamedTuple):
    """For each text: an index into `ACTS`, one into `SENTIMENTS`, and whether it is generic."""

    acts: Ints
    sentiments: Ints
    generic: Flags


def speech_features(encoded: Encoded, texts: Ints) -> Floats:
    """The sentence vector, which traits occur, the first word's traits, and shortness."""
    counts = encoded.counts[texts]
    first = encoded.traits.take(encoded.offsets[texts] + 1, axis=0, mode="clip")
    shortness = 3 / (counts[:, WORD, None] + 2)
    parts = (4 * encoded.static[texts], np.minimum(counts, 1), first, shortness)
    return np.concatenate(parts, axis=1)


def describe(encoded: Encoded, texts: Ints) -> Speech:
    """Classifies the texts with these numbers. One without words is other, neutral and generic."""
    weights, biases = _classifiers()
    scores = speech_features(encoded, texts) @ weights + biases
    acts, sentiments = scores[:, : len(ACTS)].argmax(1), scores[:, len(ACTS) :].argmax(1)
    wordless = encoded.counts[texts, WORD] == 0
    acts[wordless], sentiments[wordless] = ACTS.index("other"), SENTIMENTS.index("neutral")
    return Speech(acts, sentiments, encoded.counts[texts, CONTENT] == 0)


@cache
def _classifiers() -> tuple[Floats, Floats]:
    stored = load_file(FILES / "speech.safetensors")
    return stored["weights"], stored["biases"]
