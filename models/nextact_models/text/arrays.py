"""The array types that features are made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nextact_models.text.compiled import compiled

if TYPE_CHECKING:
    from torch import Tensor

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Sparse = tuple[Ints, Floats, Ints]
"""The columns, weights and offsets of `Bags`, as compiled functions take and give them."""


def offsets_of(counts: Ints | Sequence[int]) -> Ints:
    """Where each of several consecutive runs starts, and where the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=offsets[1:])
    return offsets


@compiled
def owners_of(offsets: Ints) -> Ints:
    """The run that each position belongs to."""
    owners = np.empty(offsets[-1] - offsets[0], np.int64)
    for run in range(len(offsets) - 1):
        for at in range(offsets[run], offsets[run + 1]):
            owners[at - offsets[0]] = run
    return owners


def select_runs(offsets: Ints, runs: Ints) -> tuple[Ints, Ints]:
    """The positions that the given runs cover, and the offsets of those runs side by side."""
    starts = offsets[runs]
    counts = offsets[runs + 1] - starts
    packed = offsets_of(counts)
    return np.arange(packed[-1]) + (starts - packed[:-1]).repeat(counts), packed


@dataclass(slots=True)
class Bags:
    """A sparse matrix by rows. A column may occur twice in a row, and then adds up.

    It costs a microsecond to make, where SciPy's costs twenty.
    """

    columns: Ints
    weights: Floats
    offsets: Ints
    width: int

    def __getitem__(self, rows: Ints) -> Bags:
        entries, offsets = select_runs(self.offsets, rows)
        return Bags(self.columns[entries], self.weights[entries], offsets, self.width)

    @property
    def arrays(self) -> Sparse:
        return self.columns, self.weights, self.offsets

    def times[Array: (Floats, Tensor)](self, table: Array) -> Array:
        """The product with a dense matrix. Training passes a tensor, and serving needs no torch."""
        if isinstance(table, np.ndarray):
            if len(table) < self.width:
                raise ValueError(f"{self.width} columns cannot multiply {len(table)} rows")
            product = np.zeros((len(self.offsets) - 1, table.shape[1]), np.float32)
            add_rows(self.arrays, table, product)
            return product
        import torch

        return torch.embedding_bag(
            table,
            torch.from_numpy(self.columns),
            torch.from_numpy(self.offsets),
            per_sample_weights=torch.from_numpy(self.weights),
            include_last_offset=True,
        )[0]

    def to_scipy(self) -> csr_array:
        shape = (len(self.offsets) - 1, self.width)
        matrix = csr_array((self.weights, self.columns, self.offsets), shape=shape, copy=True)
        matrix.sum_duplicates()
        return matrix

    @classmethod
    def empty(cls, rows: int, width: int) -> Bags:
        return cls(
            np.zeros(0, np.int64), np.zeros(0, np.float32), np.zeros(rows + 1, np.int64), width
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Bags]) -> Bags:
        return cls(
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.weights for part in parts]),
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            parts[0].width,
        )


@compiled
def add_rows(bags: Sparse, table: NDArray[Any], sums: Floats) -> None:
    """sums += bags × table. Four rows at a time, whose cache misses then overlap."""
    columns, weights, offsets = bags
    for row in range(len(sums)):
        start, end = offsets[row], offsets[row + 1]
        for entry in range(start, end - 3, 4):
            a, b, c, d = columns[entry], columns[entry + 1], columns[entry + 2], columns[entry + 3]
            p, q, r, s = weights[entry], weights[entry + 1], weights[entry + 2], weights[entry + 3]
            for at in range(sums.shape[1]):
                sums[row, at] += (
                    p * table[a, at] + q * table[b, at] + r * table[c, at] + s * table[d, at]
                )
        for entry in range(end - (end - start) % 4, end):
            a, p = columns[entry], weights[entry]
            for at in range(sums.shape[1]):
                sums[row, at] += p * table[a, at]


@compiled
def add_product(left: Floats, right: Floats, sums: Floats) -> None:
    """sums += left × right."""
    product = np.dot(left, right)
    for row in range(len(sums)):
        for at in range(sums.shape[1]):
            sums[row, at] += product[row, at]


def unit_rows(vectors: Floats) -> Floats:
    """Each row at length 1. A row of zeros stays so."""
    lengths = np.sqrt(np.vecdot(vectors, vectors) + np.float32(1e-12))
    scaled: Floats = vectors / lengths[..., None]
    return scaled
