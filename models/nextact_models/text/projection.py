"""Features times a first layer, as a select needs it: the products, without the blocks.

The usual blocks are computed and multiplied in one compiled call. Handing each to Python and back
would cost a lone select more than the arithmetic. Any other block goes by way of `BLOCKS`.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nextact_models.text.arrays import Bags, Bytes, Flags, Floats, Ints, add_product, add_rows
from nextact_models.text.compiled import compiled
from nextact_models.text.dense import (
    SHOWN,
    agree,
    describe_replies,
    describe_states,
    exclusions,
    with_last,
)
from nextact_models.text.encoder import Encoded
from nextact_models.text.features import BLOCKS
from nextact_models.text.fluency import shipped_counts
from nextact_models.text.hashed import find_habits, identities, interleave
from nextact_models.text.matcher import STATIC, Matcher, shipped_matcher
from nextact_models.text.reading import LAST, Layout, Reading

_USUAL = (
    "state_cues",
    "last_words",
    "reply_cues",
    "reply_style",
    "reply_consensus",
    "reply_vectors",
    "reply_words",
    "reply_identity",
)


class Projected(NamedTuple):
    states: Floats
    """The sum of the products of the blocks that have a row for each situation."""
    replies: Floats
    """The same for candidates."""
    cues: Floats
    """The block `reply_cues`, which the online head reads too."""
    style: Ints
    """Likewise the columns of `reply_style`."""


class Projection:
    def __init__(self, tables: Mapping[str, Floats], width: int) -> None:
        unused = np.zeros((0, width), np.float32)
        self._usual = tuple(tables.get(name, unused) for name in _USUAL)
        self._others = {name: table for name, table in tables.items() if name not in _USUAL}
        self._shipped = shipped_counts(), shipped_matcher(STATIC)

    def __call__(self, reading: Reading) -> Projected:
        texts = reading.encoded, reading.layout, exclusions(reading)
        found = Projected(*_project(*texts, *self._shipped, self._usual))
        for name, table in self._others.items():
            block = BLOCKS[name]
            matrix = block.compute(reading)
            sums = found.replies if block.per_candidate else found.states
            sums += matrix.times(table) if isinstance(matrix, Bags) else matrix.dot(table)
        return found


@compiled
def _project(
    encoded: Encoded,
    layout: Layout,
    excluded: Flags,
    counts: Bytes,
    matcher: Matcher,
    tables: tuple[Floats, ...],
) -> tuple[Floats, Floats, Floats, Ints]:
    """A block that the network does not read has an empty table."""
    of_state, of_last, of_cues, of_style, of_consensus, of_vectors, of_words, of_identity = tables
    vectors, words, starts = encoded.vectors, encoded.words, encoded.offsets
    recent, owner, size = layout.recent, layout.owner, len(layout.owner)
    states = np.zeros((len(recent), of_cues.shape[1]), np.float32)
    replies = np.zeros((size, of_cues.shape[1]), np.float32)
    cues = describe_replies(encoded, layout, counts, matcher)
    style = find_habits(words, encoded.traits, encoded.preceding, starts, size)
    if len(of_state):
        add_product(describe_states(encoded.counts, recent, layout.depths), of_state, states)
    if len(of_last):
        last = recent[:, LAST].copy()
        add_rows(interleave(words, layout.bigrams, starts, last, len(of_last)), of_last, states)
    if len(of_cues):
        add_product(cues, of_cues, replies)
    if len(of_style):
        add_rows(style, of_style, replies)
    if len(of_consensus):
        votes = excluded, layout.keys, layout.offsets, layout.salt
        add_product(agree(vectors, encoded.counts, *votes), of_consensus, replies)
    if len(of_vectors):
        add_product(with_last(vectors, recent, owner, 0, SHOWN), of_vectors, replies)
    if len(of_words):
        grams = interleave(words, layout.bigrams, starts, np.arange(size), len(of_words))
        add_rows(grams, of_words, replies)
    if len(of_identity):
        add_rows(identities(layout.keys, layout.sources, size), of_identity, replies)
    return states, replies, cues, style[0]
