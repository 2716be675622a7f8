"""A batch of situations with its text encoded: what every block of features starts from."""

from collections.abc import Sequence

import numpy as np

from nextact_models.dialogue.situation import Situation
from nextact_models.text.arrays import Floats, Ints, offsets_of
from nextact_models.text.encoder import StaticEncoder
from nextact_models.text.words import key_of

LAST, OWN, EARLIER, OWN_EARLIER = range(4)
"""The columns of `Reading.recent`."""


def mix(first: Ints, second: Ints | int) -> Ints:
    """A 32-bit hash of two hashes, in which their order counts."""
    return ((first * 0x2545F491 + second) * 0x5851F42D4C957F2D >> 29) & 0xFFFFFFFF


class Reading:
    """Texts are numbered: every candidate, then every message, then one empty text.

    A message is the bot's own if its role is `assistant`. Tool results count as the user's side.
    """

    def __init__(self, situations: Sequence[Situation], encoder: StaticEncoder) -> None:
        self.situations = situations
        self.candidates = [each for situation in situations for each in situation.candidates]
        self.messages = [each for situation in situations for each in situation.messages]
        self.size = len(self.candidates)
        texts = [each.text or "" for each in self.candidates]
        texts += [each.content for each in self.messages]
        texts.append("")
        self.encoded = encoder.encode(texts)

        numbers = np.arange(len(situations))
        offered = np.array([len(situation.candidates) for situation in situations], np.int64)
        said = np.array([len(situation.messages) for situation in situations], np.int64)
        self.offsets = offsets_of(offered)
        """Where each situation's candidates start."""
        self.owner = numbers.repeat(offered)
        """The situation of each candidate."""
        self.message_offsets = offsets_of(said)
        self.message_owner = numbers.repeat(said)
        self.own = np.array([each.role == "assistant" for each in self.messages], np.bool_)
        """Whether each message is the bot's own."""
        self.age = self.message_offsets[1:].repeat(said) - np.arange(1, len(self.messages) + 1)
        """How many messages follow each message."""
        self.recent = self._recent()
        """For each situation, the user's last text, the bot's, and the ones before those."""

        sources = [each.source for each in self.candidates] + [
            each.source for each in self.messages
        ]
        self.sources = np.array([key_of(each) if each else 0 for each in [*sources, None]])
        """A hash of each text's source, or 0."""
        self.keys = np.array([key_of(text) for text in texts])
        """A hash of each whole text, or 0 for an empty one."""

        words, offsets = self.encoded.words, self.encoded.offsets
        self.lengths: Ints = offsets[1:] - offsets[:-1]
        """The words in each text, counting its start mark."""
        self.text_of: Ints = np.arange(len(texts)).repeat(self.lengths)
        """The text of each word."""
        self.bigrams = mix(words, np.concatenate((words[1:], words[:1])))
        """A hash of each word with the next. After a text's last word comes a start mark."""
        self.recent_vectors: Floats = self.encoded.vectors[self.recent]

    def _recent(self) -> Ints:
        empty = self.size + len(self.messages)
        recent: list[int] = []
        position = self.size
        for situation in self.situations:
            last = own = earlier = own_earlier = empty
            for message in situation.messages:
                if message.role == "assistant":
                    own, own_earlier = position, own
                elif last == empty or message.role not in ("system", "developer"):
                    last, earlier = position, last
                position += 1
            recent += (last, own, earlier, own_earlier)
        return np.array(recent, np.int64).reshape(-1, 4)
