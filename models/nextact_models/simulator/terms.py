"""The hashed terms of every text in a reading: what it says, and how it relates to the dialogue.

A text's terms are its words, its bigrams, its clauses, its source, and whether the bot has sent it
before. Where the bot first uses a word of the user's, the word that the user put before it is a
term too: so "the red one" after "I want red" teaches "the blue one" after "I want blue".

A key's lowest bit tells the bot's terms from the user's. The next marks a mere part of a clause.
"""

from typing import Any

import numpy as np

from nextact_models.text.arrays import Floats, Ints
from nextact_models.text.compiled import compiled
from nextact_models.text.encoder import Encoded
from nextact_models.text.lookup import row_of, table_for
from nextact_models.text.reading import Layout, mix
from nextact_models.text.words import CONTENT, key_of

_PART = 2
_PART_WEIGHT = 0.25
_STOPS = tuple(key_of(mark) for mark in ".?!,;。、")
_SOURCE, _ECHO, _REPEAT = 1, 2, key_of("\0repeat")


def emphasis_of(keys: Ints) -> Floats:
    """Words that many sentences share are faint, so that the sentence itself explains first."""
    return np.where(keys & _PART, _PART_WEIGHT, 1.0).astype(np.float32)


@compiled
def terms_of(encoded: Encoded, layout: Layout) -> tuple[Ints, Ints]:
    """The text and the key of each use of a term. One text's uses lie together."""
    words, traits, starts = encoded.words, encoded.traits, encoded.offsets
    keys, sources, own = layout.keys, layout.sources, layout.own
    candidates, messages = layout.offsets, layout.message_offsets
    uses = np.empty((2, 4 * len(words)), np.int64)
    size, count, found = candidates[-1], 0, uses[1]
    for situation in range(len(candidates) - 1):
        oldest, end = size + messages[situation], size + messages[situation + 1]
        # A row is a word of the user's plus 1, the word before it, and if it was used.
        heard = table_for(starts[end] - starts[oldest], 2)
        # The messages in order, and then the candidates.
        for place in range(oldest, end + candidates[situation + 1] - candidates[situation]):
            text = place if place < end else candidates[situation] + place - end
            by_bot, first, clause = place >= end or own[text - size], count, 0
            for at in range(starts[text] + 1, starts[text + 1]):
                word = words[at]
                closes = word in _STOPS or at + 1 == starts[text + 1]
                bigram: Any = mix(word, 0 if closes else words[at + 1])
                found[count], found[count + 1] = word | _PART, bigram | _PART
                count, clause = count + 2, clause + bigram
                if closes:
                    found[count], count, clause = clause & ~_PART, count + 1, 0
                if traits[at, CONTENT]:
                    slot = row_of(heard, word + 1, layout.salt)
                    if not by_bot:
                        heard[slot, 0], heard[slot, 1] = word + 1, words[at - 1]
                    elif heard[slot, 0]:
                        cause: Any = _REPEAT if heard[slot, 2] else heard[slot, 1]
                        found[count], count = mix(cause, _ECHO) & ~_PART, count + 1
                        heard[slot, 2] |= place < end
            if sources[text]:
                found[count], count = mix(sources[text], _SOURCE) & ~_PART, count + 1
            for earlier in range(oldest, end if place >= end else oldest):
                alike = keys[earlier] == keys[text] and (
                    keys[text] != 0 or sources[earlier] == sources[text]
                )
                if alike and own[earlier - size]:
                    found[count], count = _REPEAT & ~_PART, count + 1
                    break
            for at in range(first, count):
                uses[0, at], found[at] = text, found[at] & 0xFFFFFFFE | by_bot
    return uses[0, :count], uses[1, :count]
