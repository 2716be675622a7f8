"""How well a reply follows from the last two messages: a small dual encoder.

Similarity says that a reply is about the same thing. This also knows that "where" is answered by
a place, and "thanks" by "you're welcome". The transformers' matcher gives what it adds to
similarity, in log odds that a reply came next (`recipes.matcher`). The static one gives what the
transformer starter would add to the static starter's value (`recipes.imitation`).
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from nextact_models.text.arrays import Floats, add_rows
from nextact_models.text.compiled import compiled, inlined
from nextact_models.text.encoder import FILES, Encoded
from nextact_models.text.hashed import interleave
from nextact_models.text.reading import LAST, OWN, Layout

COLUMNS = 1 << 15
STATIC, TRANSFORMER = "matcher", "transformer-matcher"
"""The shipped matchers: for static vectors, and for those in the transformers' shared space."""
SPREAD = 3.0
"""A matcher's scores are divided by this, to be of order 1."""

Tower = tuple[Floats, Floats, Floats]
"""One hidden layer: relu(inputs × first + bias) × second."""
Matcher = tuple[NDArray[np.int8], Floats, Tower, Tower]
"""A row and its scale for each word or bigram, and the towers of contexts and of replies."""


@compiled
def match(encoded: Encoded, layout: Layout, vectors: Floats, matcher: Matcher) -> Floats:
    """For each candidate, the product of its tower's output and its context's.

    A text is its vector and its word order. A context is the user's last text and the bot's.
    """
    table, scales, context, reply = matcher
    owner, recent, size = layout.owner, layout.recent, len(layout.owner)
    texts = np.empty(size + 2 * len(recent), np.int64)
    for row in range(len(texts)):
        side = (LAST, OWN)[(row - size) % 2]
        texts[row] = row if row < size else recent[(row - size) // 2, side]
    columns, weights, offsets = interleave(
        encoded.words, layout.bigrams, encoded.offsets, texts, len(table)
    )
    for at in range(len(columns)):
        weights[at] *= scales[columns[at]]
    order = np.zeros((len(texts), table.shape[1]), np.float32)
    add_rows((columns, weights, offsets), table, order)
    inputs = np.empty((len(texts), vectors.shape[1] + order.shape[1]), np.float32)
    for row in range(len(texts)):
        vector, rest = vectors[texts[row]], inputs[row, vectors.shape[1] :]
        for at in range(len(vector)):
            inputs[row, at] = vector[at]
        for at in range(len(rest)):
            rest[at] = order[row, at]
    contexts = _through(context, inputs[size:].reshape(len(recent), 2 * inputs.shape[1]))
    replies, scores = _through(reply, inputs[:size]), np.zeros(size, np.float32)
    for row in range(size):
        for at in range(replies.shape[1]):
            scores[row] += contexts[owner[row], at] * replies[row, at]
    return scores


@inlined
def _through(tower: Tower, inputs: Floats) -> Floats:
    first, bias, second = tower
    hidden = np.dot(inputs, first)
    for row in range(len(hidden)):
        for at in range(len(bias)):
            hidden[row, at] = max(hidden[row, at] + bias[at], np.float32(0))
    outputs: Floats = np.dot(hidden, second)
    return outputs


@cache
def shipped_matcher(name: str) -> Matcher:
    stored: dict[str, Any] = load_file(FILES / f"{name}.safetensors")
    context, reply = (
        (stored[f"{side}.first"], stored[f"{side}.bias"], stored[f"{side}.second"])
        for side in ("context", "reply")
    )
    return stored["rows"], stored["scales"], context, reply
