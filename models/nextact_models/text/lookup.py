"""Hash tables for compiled loops. A row is a key, which is never 0, and what is known of it."""

import numpy as np

from nextact_models.text.arrays import Ints
from nextact_models.text.compiled import inlined


@inlined
def table_for(keys: int, columns: int) -> Ints:
    rows = 1
    while rows <= 3 * keys // 2:
        rows *= 2
    return np.zeros((rows, 1 + columns), np.int64)


@inlined
def row_of(table: Ints, key: int, salt: int) -> int:
    """The key's row, or the empty one that it would get."""
    row = (key * salt >> 32) & (len(table) - 1)
    while table[row, 0] != key and table[row, 0] != 0:
        row = (row + 1) & (len(table) - 1)
    return row
