"""How well a reply follows from the last two messages: a small dual encoder.

Similarity says that a reply is about the same thing. This also knows that "where" is answered by
a place, and "thanks" by "you're welcome". `recipes.matcher` trains it on unlabelled dialogues.
"""

from dataclasses import dataclass
from functools import cache
from typing import Generic

import numpy as np
from safetensors.numpy import load_file

from nextact_models.text.arrays import Array, Bags, Floats, Ints
from nextact_models.text.compiled import compiled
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
        outputs: Array = (hidden + abs(hidden)) @ self.second / 2  # ReLU, for tensors and arrays.
        return outputs


def word_order(reading: Reading) -> Bags:
    """The words and bigrams of every text."""
    return grams(reading, np.arange(len(reading.keys)), COLUMNS)


def match(reading: Reading, vectors: Floats, name: str) -> Floats:
    """For each candidate, what the towers add to similarity, in log odds that it came next."""
    table, context, reply = _shipped(name)
    order = word_order(reading).times(table)
    said, offered = _inputs(vectors, order, reading.recent, reading.size)
    return _pair(context(said), reply(offered), reading.owner)


@compiled
def _inputs(vectors: Floats, order: Floats, recent: Ints, size: int) -> tuple[Floats, Floats]:
    """A text is its vector and its word order. A context is the user's last text and the bot's."""
    width = vectors.shape[1] + order.shape[1]
    texts = np.empty((size + 2 * len(recent), width), np.float32)
    for row in range(len(texts)):
        text = row if row < size else recent[(row - size) // 2, (LAST, OWN)[(row - size) % 2]]
        for at in range(vectors.shape[1]):
            texts[row, at] = vectors[text, at]
        for at in range(order.shape[1]):
            texts[row, vectors.shape[1] + at] = order[text, at]
    return texts[size:].reshape(len(recent), 2 * width), texts[:size]


@compiled
def _pair(contexts: Floats, replies: Floats, owner: Ints) -> Floats:
    scores = np.zeros(len(owner), np.float32)
    for row in range(len(owner)):
        for at in range(replies.shape[1]):
            scores[row] += contexts[owner[row], at] * replies[row, at]
    return scores


@cache
def _shipped(name: str) -> tuple[Floats, Tower[Floats], Tower[Floats]]:
    stored = load_file(FILES / f"{name}.safetensors")
    context, reply = (
        Tower(stored[f"{side}.first"], stored[f"{side}.bias"], stored[f"{side}.second"])
        for side in ("context", "reply")
    )
    return stored["rows"] * stored["scales"][:, None], context, reply
