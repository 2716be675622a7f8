"""The static encoder: a text's vector is the sum of its tokens' rows in a shipped table."""

import gzip
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from nextact_models.text.arrays import Bytes, Flags, Floats, Ints, add_rows
from nextact_models.text.compiled import compiled
from nextact_models.text.words import SALT, START, TRAITS, joined, key_of, locate, traits_of

FILES = Path(__file__).parent / "files"

WIDTH = 128
SPELLINGS = 2048
"""The table opens with so many rows for runs of characters. The tokens' rows follow."""

_CACHED_WORDS = 1 << 16
_LONGEST_WORD = 40


class Encoded(NamedTuple):
    """Several texts. Their words lie end to end, each text's opened by a start mark."""

    vectors: Floats
    """The encoder's row for each text, of length 1, or zeros for an empty one."""
    static: Floats
    """The static encoder's rows, whichever is in use. The shipped classifiers read these."""
    counts: Floats
    """For each text, how many of its words have each of the `TRAITS`."""
    offsets: Ints
    """Where each text's words start, and where the last one's end."""
    words: Ints
    """A hash of each word, whatever its case."""
    traits: Flags
    """The `TRAITS` of each word."""
    preceding: Bytes
    """The byte before each word, which shows how it was spaced."""


class Encoder(Protocol):
    @property
    def name(self) -> str:
        """Changes whenever the vectors would."""
        ...

    @property
    def setting(self) -> str | None:
        """What a user sets to get this encoder. None is the default."""
        ...

    def encode(self, texts: Sequence[str]) -> Encoded: ...


def tokens_of(word: str, tokenizer: Tokenizer) -> list[int]:
    """A word's rows in the table, whatever its case and accents.

    The vocabulary is English. A word of another script has a random row for each run of three
    characters, so it is like the words that are spelled like it, and unlike all others.
    """
    short = word[:_LONGEST_WORD].lower()
    plain = short if short.isascii() else tokenizer.normalizer.normalize_str(short)
    if plain and plain.isascii():
        return [SPELLINGS + token.id for token in tokenizer.model.tokenize(plain)]
    marked = f"<<{short}>>"
    return [key_of(marked[at : at + 3]) % SPELLINGS for at in range(len(marked) - 2)]


class StaticEncoder:
    """Each distinct word is tokenised once, into a cache that is emptied when it is full."""

    name = "static-2"
    setting = None

    def __init__(self, tokenizer: Tokenizer, table: Floats, capacity: int = _CACHED_WORDS) -> None:
        self._tokenizer, self._table, self._capacity = tokenizer, table, capacity
        self._lock = threading.Lock()
        self._empty(capacity)

    def encode(self, texts: Sequence[str]) -> Encoded:
        data = joined(texts)
        with self._lock:
            known = self._find(data), len(texts), self._summands, self._keys, self._traits
            parts = _gather(data, *known)
        return Encoded(parts[0], *parts)

    def _find(self, data: bytes) -> Ints:
        """For each word: where it starts, where it ends, and its row in the cache."""
        capacity = self._capacity
        found, new = _look_up(data, SALT, self._index, self._size)
        while new < 0:
            self._empty(capacity)
            capacity *= 4
            found, new = _look_up(data, SALT, self._index, self._size)
        if new:
            for start, end, row in found[found[:, 2] >= self._size].tolist():
                if row == self._size:
                    self._add(data[start:end].decode())
        return found

    def _add(self, word: str) -> None:
        row, tokens = self._size, tokens_of(word, self._tokenizer)
        self._size += 1
        self._traits[row] = traits_of(word)
        for token in tokens:
            self._summands[row] += self._table[token]
        self._keys[row] = key_of(word.lower())

    def _empty(self, capacity: int) -> None:
        """Row 0 is the start mark's."""
        self._size = 1
        self._index = np.full((2 * capacity, 2), -1, np.int64)
        self._keys = np.ones(capacity, np.int64)
        self._traits = np.zeros((capacity, len(TRAITS)), np.bool_)
        self._summands = np.zeros((capacity, WIDTH), np.float32)
        _look_up(START.encode(), SALT, self._index, 0)


@compiled
def _look_up(data: bytes, salt: int, index: Ints, size: int) -> tuple[Ints, int]:
    """Finds each word's row in a hash table, whose length is a power of two, or gives it one.

    Also returns how many words are new, or −1 if they do not fit.
    """
    found, new, mask = locate(data, salt), 0, len(index) - 1
    for word in range(len(found)):
        code = found[word, 2]
        slot = (code >> 32) & mask
        while index[slot, 1] >= 0 and index[slot, 0] != code:
            slot = (slot + 1) & mask
        if index[slot, 1] < 0:
            if 2 * (size + new) >= len(index):
                return found, -1
            index[slot, 0], index[slot, 1] = code, size + new
            new += 1
        found[word, 2] = index[slot, 1]
    return found, new


@compiled
def _gather(
    data: bytes, found: Ints, count: int, summands: Floats, keys: Ints, traits: Flags
) -> tuple[Floats, Floats, Ints, Ints, Flags, Bytes]:
    """The arrays of `Encoded`, from each word's row in the cache."""
    rows = found[:, 2].copy()
    vectors = np.zeros((count, summands.shape[1]), np.float32)
    counts = np.zeros((count, traits.shape[1]), np.float32)
    offsets, words = np.empty(count + 1, np.int64), np.empty(len(rows), np.int64)
    shown = np.empty((len(rows), traits.shape[1]), np.bool_)
    preceding = np.empty(len(rows), np.uint8)
    text, offsets[count] = -1, len(rows)
    for word in range(len(rows)):
        row = rows[word]
        if row == 0:
            text += 1
            offsets[text] = word
        words[word], preceding[word] = keys[row], data[found[word, 0] - 1]
        for at in range(traits.shape[1]):
            shown[word, at] = traits[row, at]
            counts[text, at] += np.float32(traits[row, at])
    add_rows((rows, np.ones(len(rows), np.float32), offsets), summands, vectors)
    for text in range(count):
        squares = np.float32(1e-12)
        for at in range(vectors.shape[1]):
            squares += vectors[text, at] * vectors[text, at]
        length = np.sqrt(squares)
        for at in range(vectors.shape[1]):
            vectors[text, at] /= length
    return vectors, counts, offsets, words, shown, preceding


@cache
def static_encoder() -> StaticEncoder:
    """The encoder that installs with the package. All of a process's policies share it."""
    tokenizer = Tokenizer.from_str(
        gzip.decompress((FILES / "tokenizer.json.gz").read_bytes()).decode()
    )
    stored = load_file(FILES / "tokens.safetensors")
    return StaticEncoder(tokenizer, stored["rows"] * stored["scales"][:, None])
