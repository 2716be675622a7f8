"""A batch of situations with its text encoded: what every block of features starts from."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.text.arrays import Flags, Ints, owners_of
from nextact_models.text.compiled import compiled, inlined
from nextact_models.text.encoder import Encoder
from nextact_models.text.words import SALT, key_of

LAST, OWN, EARLIER, OWN_EARLIER = range(4)
"""The columns of `Reading.recent`."""


_USER, _BOT, _SETUP = range(3)
_SIDES = {"assistant": _BOT, "system": _SETUP, "developer": _SETUP}


@inlined
def mix(first: Ints, second: Ints | int) -> Ints:
    """A 32-bit hash of two hashes, in which their order counts."""
    return ((first * 0x2545F491 + second) * 0x5851F42D4C957F2D >> 29) & 0xFFFFFFFF


class Layout(NamedTuple):
    """What compiled functions need to know of a reading, beside its encoded texts."""

    keys: Ints
    """A hash of each whole text, or 0 for an empty one."""
    sources: Ints
    """A hash of each text's source, or 0."""
    offsets: Ints
    """Where each situation's candidates start."""
    message_offsets: Ints
    depths: Ints
    """How many messages each situation has had, counting those before its window."""
    owner: Ints
    """The situation of each candidate."""
    own: Flags
    """Whether each message is the bot's own."""
    recent: Ints
    """For each situation: the user's last text, the bot's, and the ones before those."""
    bigrams: Ints
    """A hash of each word with the next. After a text's last word comes a start mark."""
    salt: int


class Reading:
    """Texts are numbered: every candidate, then every message, then one empty text.

    A message is the bot's own if its role is `assistant`. Tool results count as the user's side.
    """

    def __init__(self, situations: Sequence[Situation], encoder: Encoder) -> None:
        self.situations = situations
        self.candidates: list[Candidate] = []
        self.messages: list[Message] = []
        self.is_plain = True
        """Whether the caller gave no features and no confidences."""
        starts, message_starts, depths = [0], [0], []
        for situation in situations:
            self.candidates += situation.candidates
            self.messages += situation.messages
            starts.append(len(self.candidates))
            message_starts.append(len(self.messages))
            depths.append(situation.earlier + len(situation.messages))
            if situation.features:
                self.is_plain = False
        self.size = len(self.candidates)
        texts, sources, sides = [], [], []
        for candidate in self.candidates:
            texts.append(candidate.text or "")
            sources.append(key_of(candidate.source) if candidate.source else 0)
            if candidate.features or candidate.confidence is not None:
                self.is_plain = False
        for message in self.messages:
            texts.append(message.content)
            sources.append(key_of(message.source) if message.source else 0)
            sides.append(_SIDES.get(message.role, _USER))
        texts.append("")
        sources.append(0)
        self.encoded = encoder.encode(texts)
        lists = [*map(key_of, texts)], sources, starts, message_starts, depths, sides
        *given, spoken_by = [np.array(each, np.int64) for each in lists]
        self.keys, self.sources, self.offsets, self.message_offsets, _ = given
        found = _arrange(self.offsets, self.message_offsets, spoken_by, self.encoded.words)
        self.owner, self.own, self.recent, self.bigrams = found
        self.layout = Layout._make((*given, *found, SALT))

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
def _arrange(
    candidates: Ints, offsets: Ints, sides: Ints, words: Ints
) -> tuple[Ints, Flags, Ints, Ints]:
    """The fields of `Layout` from `owner` to `bigrams`."""
    bigrams, first = np.empty(len(words), np.int64), candidates[-1]
    for at in range(len(words)):
        bigrams[at - 1] = mix(words[at - 1], words[at])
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
    return owners_of(candidates), owns, recent, bigrams
