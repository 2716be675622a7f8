"""Abstract actions: ways to tell which candidates count as the same reply."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct

from nextact_models.dialogue.situation import Candidate
from nextact_models.text.arrays import Ints
from nextact_models.text.reading import Reading
from nextact_models.text.words import TRAITS, key_of

_MOST_REPLIES, _MOST_SOURCES = 96, 31
_LEAST_USES = 3
_WH, _QUESTION, _CONTENT = map(TRAITS.index, ("wh", "question", "content"))


class Replies(Struct, frozen=True, tag="replies"):
    """A reply that recurs is its own kind, and any other is known by its source. 0 is the rest."""

    keys: Ints

    @property
    def size(self) -> int:
        return len(self.keys) + 1

    @classmethod
    def of(cls, sent: Sequence[Candidate]) -> Replies:
        common = _commonest(map(_reply_key, sent), _MOST_REPLIES)
        known = set(common)
        others = (_source_key(each) for each in sent if _reply_key(each) not in known)
        return cls(np.unique(np.array([*common, *_commonest(others, _MOST_SOURCES)], np.int64)))

    def assign(self, candidates: Sequence[Candidate]) -> Ints:
        kinds = _numbers(self.keys, map(_reply_key, candidates))
        return np.where(kinds, kinds, _numbers(self.keys, map(_source_key, candidates)))

    def classify(self, reading: Reading) -> Ints:
        return self.assign(reading.candidates)


class Styles(Struct, frozen=True, tag="styles"):
    """Source × wh-question × generic (Serban et al., 2018, eq. 47). Rare sources count as one."""

    sources: Ints

    @property
    def size(self) -> int:
        return 4 * (len(self.sources) + 1)

    @classmethod
    def of(cls, offered: Sequence[Candidate]) -> Styles:
        return cls(
            np.sort(np.array(_commonest(map(_source_key, offered), _MOST_SOURCES), np.int64))
        )

    def classify(self, reading: Reading) -> Ints:
        """Divided by 4, it is the number of the source."""
        counts = reading.encoded.counts[: reading.size]
        asks = (counts[:, _WH] > 0) & (counts[:, _QUESTION] > 0)
        sources = _numbers(self.sources, map(_source_key, reading.candidates))
        styles: Ints = 4 * sources + 2 * asks + (counts[:, _CONTENT] == 0)
        return styles


def _reply_key(candidate: Candidate) -> int:
    return key_of(f"{candidate.source or ''}\0{candidate.text or ''}")


def _source_key(candidate: Candidate) -> int:
    return key_of(candidate.source or "")


def _commonest(keys: Iterable[int], most: int) -> list[int]:
    counted = Counter(filter(None, keys)).most_common(most)
    return [key for key, uses in counted if uses >= _LEAST_USES]


def _numbers(known: Ints, keys: Iterable[int]) -> Ints:
    """Each key's place among the sorted known ones, from 1. An unknown key has 0."""
    sought = np.fromiter(keys, np.int64)
    places = known.searchsorted(sought)
    return np.where(np.append(known, -1)[places] == sought, places + 1, 0)
