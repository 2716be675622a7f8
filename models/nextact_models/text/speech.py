"""The dialogue act, the sentiment and the genericness of an utterance (Serban et al., 2018).

Acts and sentiments are linear classifiers, which `recipes.speech` fits. An utterance is generic
when it has only stop words.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from nextact_models.text.arrays import Flags, Floats, Ints
from nextact_models.text.compiled import compiled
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
_ACTS, _OTHER, _NEUTRAL = len(ACTS), ACTS.index("other"), SENTIMENTS.index("neutral")


class Speech(NamedTuple):
    """For each text: an index into `ACTS`, one into `SENTIMENTS`, and whether it is generic."""

    acts: Ints
    sentiments: Ints
    generic: Flags


@compiled
def speech_features(encoded: Encoded, texts: Ints) -> Floats:
    """The sentence vector, which traits occur, the first word's traits, and shortness."""
    vectors, counts, traits = encoded.static, encoded.counts, encoded.traits
    width, kinds = vectors.shape[1], counts.shape[1]
    features = np.empty((len(texts), width + 2 * kinds + 1), np.float32)
    for row, text in enumerate(texts):
        first = min(encoded.offsets[text] + 1, len(traits) - 1)
        for at in range(width):
            features[row, at] = 4 * vectors[text, at]
        for at in range(kinds):
            features[row, width + at] = min(counts[text, at], 1)
            features[row, width + kinds + at] = traits[first, at]
        features[row, -1] = 3 / (counts[text, WORD] + 2)
    return features


def describe(encoded: Encoded, texts: Ints) -> Speech:
    """Classifies the texts with these numbers. One without words is other, neutral and generic."""
    return Speech(*_classify(encoded, texts.copy(), *_classifiers()))


@compiled
def _classify(
    encoded: Encoded, texts: Ints, weights: Floats, biases: Floats
) -> tuple[Ints, Ints, Flags]:
    scores = np.dot(speech_features(encoded, texts), weights)
    acts, sentiments = np.empty(len(texts), np.int64), np.empty(len(texts), np.int64)
    generic = np.empty(len(texts), np.bool_)
    for row, text in enumerate(texts):
        for at in range(len(biases)):
            scores[row, at] += biases[at]
        acts[row], sentiments[row] = scores[row, :_ACTS].argmax(), scores[row, _ACTS:].argmax()
        if not encoded.counts[text, WORD]:
            acts[row], sentiments[row] = _OTHER, _NEUTRAL
        generic[row] = not encoded.counts[text, CONTENT]
    return acts, sentiments, generic


@cache
def _classifiers() -> tuple[Floats, Floats]:
    stored = load_file(FILES / "speech.safetensors")
    return stored["weights"], stored["biases"]
