"""The static encoder: a text's vector is the sum of its tokens' rows in a shipped table."""

import gzip
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from nextact_models.text.arrays import Bags, Floats, Ints, unit_rows
from nextact_models.text.words import START, TRAITS, key_of, split, traits_of

FILES = Path(__file__).parent / "files"

_CACHED_WORDS = 60_000
_LONGEST_WORD = 40


@dataclass(slots=True)
class Encoded:
    """Several texts. Their words lie end to end, each text's opened by a start mark."""

    vectors: Floats
    """A row of length 1 for each text; zeros for an empty one."""
    counts: Floats
    """For each text, how many of its words have each of the `TRAITS`."""
    offsets: Ints
    """Where each text's words start, and where the last one's end."""
    words: Ints
    """A hash of each word, whatever its case."""
    traits: Floats
    """The `TRAITS` of each word."""


def tokens_of(word: str, tokenizer: Tokenizer) -> list[int]:
    """A word's tokens, whatever its case. Any character has some, if only its bytes."""
    return [token.id for token in tokenizer.model.tokenize(f"▁{word.lower()[:_LONGEST_WORD]}")]


class StaticEncoder:
    """Each distinct word is tokenised once, into a cache that is emptied when it is full."""

    def __init__(self, name: str, tokenizer: Tokenizer, table: Floats) -> None:
        self.name = name
        self.width: int = table.shape[1]
        self._tokenizer = tokenizer
        self._table = table
        self._lock = threading.Lock()
        self._empty(_CACHED_WORDS)

    def encode(self, texts: Sequence[str]) -> Encoded:
        words = split(texts)
        with self._lock:
            rows = self._rows_of(words)
            offsets = np.append((rows == 0).nonzero()[0], len(rows))
            bags = Bags(rows, np.ones(len(rows), np.float32), offsets, len(self._keys))
            sums = bags.times(self._tensor).numpy()
            keys, traits = self._keys[rows], self._traits.take(rows, axis=0)
        vectors = unit_rows(sums[:, : self.width])
        return Encoded(vectors, sums[:, self.width :], offsets, keys, traits)

    def _rows_of(self, words: list[str]) -> Ints:
        try:
            return np.fromiter(map(self._row.__getitem__, words), np.int64, len(words))
        except KeyError:
            distinct = set(words)
        if len(self._row) + len(distinct) > max(len(self._keys), _CACHED_WORDS):
            self._empty(max(_CACHED_WORDS, len(distinct) + 1))
        for word in distinct.difference(self._row):
            self._add(word)
        return self._rows_of(words)

    def _add(self, word: str) -> None:
        row, tokens = len(self._row), tokens_of(word, self._tokenizer)
        self._traits[row] = self._summands[row, self.width :] = traits_of(word)
        self._summands[row, : self.width] = self._table[tokens].sum(axis=0)
        self._keys[row] = key_of(word.lower())
        self._row[word] = row

    def _empty(self, capacity: int) -> None:
        self._row = {START: 0}
        self._keys = np.ones(capacity, np.int64)
        self._traits = np.zeros((capacity, len(TRAITS)), np.float32)
        self._summands = np.zeros((capacity, self.width + len(TRAITS)), np.float32)
        self._tensor = torch.from_numpy(self._summands)


@cache
def static_encoder() -> StaticEncoder:
    """The encoder that installs with the package. All of a process's policies share it."""
    tokenizer = Tokenizer.from_str(
        gzip.decompress((FILES / "tokenizer.json.gz").read_bytes()).decode()
    )
    stored = load_file(FILES / "tokens.safetensors")
    return StaticEncoder("static-1", tokenizer, stored["rows"] * stored["scales"][:, None])
