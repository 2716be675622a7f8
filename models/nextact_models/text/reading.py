"""A batch of situations with its text encoded: what every block of features starts from."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nextact_models.dialogue.situation import Situation
from nextact_models.text.arrays import Flags, Ints, owners_of
from nextact_models.text.compiled import compiled, inlined
from nextact_models.text.encoder import Encoder
from nextact_models.text.words import key_of

LAST, OWN, EARLIER, OWN_EARLIER = range(4)
"""The columns of `Reading.recent`."""


_USER, _BOT, _SETUP = range(3)
_SIDES = {"assistant": _BOT, "system": _SETUP, "developer": _SETUP}


@inlined
def mix(first: Ints, second: Ints | int) -> Ints:
    """A 32-bit hash of two hashes, in which their order counts."""
    return ((first * 0x2545F491 + second) * 0x5851F42D4C957F2D >> 29) & 0xFFFFFFFF


class Reading:
    """Texts are numbered: every candidate, then every message, then one empty text.

    A message is the bot's own if its role is `assistant`. Tool results count as the user's side.
    """

    def __init__(self, situations: Sequence[Situation], encoder: Encoder) -> None:
        self.situations = situations
        self.candidates = [each for situation in situations for each in situation.candidates]
        self.messages = [each for situation in situations for each in situation.messages]
        self.size = len(self.candidates)
        texts = [each.text or "" for each in self.candidates]
        texts += [each.content for each in self.messages]
        texts.append("")
        self.encoded = encoder.encode(texts)
        self.keys = np.array([*map(key_of, texts)], np.int64)
        """A hash of each whole text, or 0 for an empty one."""
        self.sources = np.zeros(len(texts), np.int64)
        """A hash of each text's source, or 0."""
        sources = [each.source for each in self.candidates]
        sources += [each.source for each in self.messages]
        if any(sources):
            self.sources[:-1] = [key_of(each) if each else 0 for each in sources]

        counts = [0, 0]
        for situation in situations:
            counts += (counts[-2] + len(situation.candidates), counts[-1] + len(situation.messages))
        self.offsets = np.array(counts[::2], np.int64)
        """Where each situation's candidates start."""
        self.message_offsets = np.array(counts[1::2], np.int64)
        self.owner = owners_of(self.offsets)
        """The situation of each candidate."""
        sides = np.array([_SIDES.get(each.role, _USER) for each in self.messages], np.int64)
        self.own, self.recent = _find_recent(sides, self.message_offsets, self.size)
        """Whether each message is the bot's own; and for each situation, the user's last text, the
        bot's, and the ones before those."""
        self.bigrams = _pair(self.encoded.words)
        """A hash of each word with the next. After a text's last word comes a start mark."""

    @cached_property
    def message_owner(self) -> Ints:
        return owners_of(self.message_offsets)

    @cached_property
    def age(self) -> Ints:
        """How many messages follow each message."""
        return self.message_offsets[1:][self.message_owner] - np.arange(1, len(self.messages) + 1)

    @cached_property
    def lengths(self) -> Ints:
        """The words in each text, counting its start mark."""
        return self.encoded.offsets[1:] - self.encoded.offsets[:-1]


@compiled
def _pair(words: Ints) -> Ints:
    bigrams = np.empty(len(words), np.int64)
    for at in range(len(words)):
        bigrams[at - 1] = mix(words[at - 1], words[at])
    return bigrams


@compiled
def _find_recent(sides: Ints, offsets: Ints, first: int) -> tuple[Flags, Ints]:
    owns, recent = np.empty(len(sides), np.bool_), np.empty((len(offsets) - 1, 4), np.int64)
    empty = first + len(sides)
    for situation in range(len(recent)):
        last = own = earlier = own_earlier = empty
        for message in range(offsets[situation], offsets[situation + 1]):
            owns[message] = sides[message] == _BOT
            if owns[message]:
                own, own_earlier = first + message, own
            elif last == empty or sides[message] == _USER:
                last, earlier = first + message, last
        recent[situation, LAST], recent[situation, EARLIER] = last, earlier
        recent[situation, OWN], recent[situation, OWN_EARLIER] = own, own_earlier
    return owns, recent
