"""How well a reply follows from the last two messages: a small dual encoder.

Similarity says that a reply is about the same thing. This also knows that "where" is answered by
a place, and "thanks" by "you're welcome". `recipes.matcher` trains it on unlabelled dialogues.
"""

from dataclasses import dataclass
from functools import cache
from typing import Generic

import numpy as np
from safetensors.numpy import load_file

from nextact_models.text.arrays import Array, Bags, Floats
from nextact_models.text.encoder import FILES
from nextact_models.text.hashed import grams
from nextact_models.text.reading import LAST, OWN, Reading

COLUMNS = 1 << 15
STATIC, TRANSFORMER = "matcher", "transformer-matcher"
"""The shipped matchers: for static vectors, and for those in the transformers' shared space."""


@dataclass(frozen=True)
class Tower(Generic[Array]):
    """One hidden layer."""

    first: Array
    bias: Array
    second: Array

    def __call__(self, inputs: Array) -> Array:
        hidden = inputs @ self.first + self.bias
        outputs: Array = (hidden * (hidden > 0)) @ self.second
        return outputs


def word_order(reading: Reading) -> Bags:
    """The words and bigrams of every text."""
    return grams(reading.encoded.words, reading.bigrams, reading.encoded.offsets, COLUMNS)


def match(reading: Reading, vectors: Floats, name: str) -> Floats:
    """For each candidate, what the towers add to similarity, in log odds that it came next."""
    table, context, reply = _shipped(name)
    texts = np.concatenate((vectors, word_order(reading).times(table)), axis=1)
    said = texts.take(reading.recent[:, LAST : OWN + 1], axis=0)
    contexts = context(said.reshape(-1, 2 * texts.shape[1]))
    scores: Floats = np.vecdot(contexts.take(reading.owner, axis=0), reply(texts[: reading.size]))
    return scores


@cache
def _shipped(name: str) -> tuple[Floats, Tower[Floats], Tower[Floats]]:
    stored = load_file(FILES / f"{name}.safetensors")
    context, reply = (
        Tower(stored[f"{side}.first"], stored[f"{side}.bias"], stored[f"{side}.second"])
        for side in ("context", "reply")
    )
    return stored["rows"] * stored["scales"][:, None], context, reply
