"""The hashed terms of every text in a reading: what it says, and how it relates to the dialogue.

A key's lowest bit tells the bot's terms from the user's. The next marks a mere part of a sentence.
"""

import numpy as np

from nextact_models.text.arrays import Flags, Floats, Ints
from nextact_models.text.reading import Reading, mix
from nextact_models.text.words import TRAITS, key_of

_PART = 2
_PART_WEIGHT = 0.25
_STOPS = np.array([key_of(mark) for mark in ".?!,;。、"])
_CONTENT = TRAITS.index("content")
_SOURCE, _ECHO, _REPEAT = 1, 2, key_of("\0repeat")


def terms_of(reading: Reading) -> tuple[Ints, Ints]:
    """The text and the key of each use of a term."""
    words, starts = reading.encoded.words, reading.encoded.offsets[:-1]
    marks = np.zeros(len(words), np.bool_)
    marks[starts] = True
    # A clause opens after a start mark or a stop, and no bigram crosses into the next one.
    closes = marks | (words[:, None] == _STOPS).any(axis=1)
    closes[starts - 1] = True
    bigrams = np.where(closes, mix(words, 0), reading.bigrams)
    opens = np.concatenate(([0], np.flatnonzero(closes[:-1]) + 1))
    clauses = np.add.reduceat(bigrams, opens)[~marks[opens]]

    own = np.concatenate((np.ones(reading.size, np.bool_), reading.own, [False]))
    owners = np.concatenate((reading.owner, reading.message_owner, [0]))
    sourced = np.flatnonzero(reading.sources)
    echoing, echoes = _echoes(reading, own, owners)
    repeats = _repeats(reading, own, owners)
    wholes = (
        clauses,
        mix(reading.sources[sourced], _SOURCE),
        echoes,
        np.full_like(repeats, _REPEAT),
    )
    parts = np.concatenate((words[~marks], bigrams[~marks]))
    worded = reading.text_of[~marks]
    texts = (reading.text_of[opens[~marks[opens]]], sourced, echoing, repeats, worded, worded)
    rows = np.concatenate(texts)
    keys = np.concatenate((np.concatenate(wholes) & ~_PART, parts | _PART))
    return rows, keys & 0xFFFFFFFE | own[rows]


def emphasis_of(keys: Ints) -> Floats:
    """Words that many sentences share are faint, so that the sentence itself explains first."""
    return np.where(keys & _PART, _PART_WEIGHT, 1.0).astype(np.float32)


def _echoes(reading: Reading, own: Flags, owners: Ints) -> tuple[Ints, Ints]:
    """Where the bot uses a word of the user's, the term is the word that the user put before it.

    So "the red one" after "I want red" teaches "the blue one" after "I want blue".
    """
    words = reading.encoded.words
    content = np.flatnonzero(reading.encoded.traits[:, _CONTENT])
    texts = reading.text_of[content]
    keys = owners[texts] << 32 | words[content]
    theirs = ~own[texts]
    known, latest = np.unique(keys[theirs][::-1], return_index=True)
    found = known.searchsorted(keys)
    echoed = ~theirs & (np.append(known, -1)[found] == keys)
    before = content[theirs][::-1][latest[found[echoed]]] - 1
    return texts[echoed], mix(words[before], _ECHO)


def _repeats(reading: Reading, own: Flags, owners: Ints) -> Ints:
    """The candidates that the bot has already sent."""
    keys = owners << 32 | mix(reading.keys, reading.sources * (reading.keys == 0))
    sent = np.append(np.sort(keys[reading.size :][own[reading.size :]]), 2**62)
    offered = keys[: reading.size]
    return np.flatnonzero(sent[sent.searchsorted(offered)] == offered)
