"""Which of a reply's words and bigrams were said before: by the user, by the bot, or in itself."""

import numpy as np

from nextact_models.text.arrays import Floats, Ints
from nextact_models.text.compiled import compiled, inlined
from nextact_models.text.encoder import Encoded
from nextact_models.text.lookup import row_of, table_for
from nextact_models.text.reading import LAST, Layout
from nextact_models.text.words import CONTENT

OVERLAPS = 8

_IN_LAST, _IN_EARLIER, _IN_OWN, _IN_ITSELF = 1, 2, 4, 8


@compiled
def overlaps(encoded: Encoded, layout: Layout) -> Floats:
    """For each candidate, the shares of its content words and of its bigrams that occur in:

    the user's last message, the user's earlier ones, the bot's own, and earlier in itself.
    """
    words, traits, starts, bigrams = encoded.words, encoded.traits, encoded.offsets, layout.bigrams
    candidates, messages, recent = layout.offsets, layout.message_offsets, layout.recent
    size, own, salt = len(layout.owner), layout.own, layout.salt
    shares = np.zeros((size, OVERLAPS), np.float32)
    for situation in range(len(recent)):
        first, end = candidates[situation], candidates[situation + 1]
        oldest, newest = size + messages[situation], size + messages[situation + 1]
        count = starts[end] - starts[first] + starts[newest] - starts[oldest]
        table = table_for(2 * count, 2)
        # A word's gram is positive and a bigram's is negative.
        for text in range(oldest, newest):
            place = _IN_OWN if own[text - size] else _IN_EARLIER
            place = _IN_LAST if text == recent[situation, LAST] else place
            for at in range(starts[text], starts[text + 1]):
                table[_slot(table, ~bigrams[at], salt), 1] |= place
                if traits[at, CONTENT]:
                    table[_slot(table, words[at] + 1, salt), 1] |= place
        for text in range(first, end):
            content = 0
            for at in range(starts[text], starts[text + 1]):
                content += traits[at, CONTENT]
                for kind in range(0 if traits[at, CONTENT] else 1, 2):
                    slot = _slot(table, ~bigrams[at] if kind else words[at] + 1, salt)
                    places = table[slot, 1] | _IN_ITSELF * (table[slot, 2] == text + 1)
                    table[slot, 2] = text + 1
                    for bit in range(4):
                        shares[text, 4 * kind + bit] += np.float32(places >> bit & 1)
            for bit in range(4):
                shares[text, bit] /= content + 1
                shares[text, 4 + bit] /= starts[text + 1] - starts[text]
    return shares


@inlined
def _slot(table: Ints, gram: int, salt: int) -> int:
    """A row of the table is a gram, its places, and the last candidate that used it, plus 1."""
    slot = row_of(table, gram, salt)
    table[slot, 0] = gram
    return slot
