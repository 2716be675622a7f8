"""Kinds of reply, to count by: a family of wordings, or a clause or a feature that stands alone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nextact_models.simulator.experience import Experience
from nextact_models.text.arrays import Bags, Ints, owners_of

_MOST_KINDS = 64
_WHOLE = 0.9


def reply_kinds(experience: Experience) -> Ints:
    """The kind of each sparse column of an action, or −1. Only the commonest are counted."""
    offered, families = experience.actions.sparse, experience.families[1]
    names, heights = np.arange(offered.width), np.zeros(offered.width, np.float32)
    np.maximum.at(heights, offered.columns, offered.weights)
    if families is not None:
        names[families.indices] = offered.width + owners_of(families.indptr)
        heights[families.indices] = 1
    uses = np.bincount(offered.columns, minlength=offered.width) * (heights > _WHOLE)
    kinds: Ints = ranks_of(np.bincount(names, uses), _MOST_KINDS)[names]
    return kinds


def ranks_of(uses: NDArray[Any], most: int) -> Ints:
    """A place for each of the most used, and −1 for the rest."""
    ranks = np.argsort(-uses, kind="stable").argsort()
    return np.where((ranks < most) & (uses > 0), ranks, -1)


def presence(rows: Bags, places: Ints) -> csr_array:
    """Which places each row has a column in."""
    kept = (places >= 0)[rows.columns]
    cells = owners_of(rows.offsets)[kept], places[rows.columns[kept]]
    shape = len(rows.offsets) - 1, places.max(initial=-1) + 1
    return csr_array((np.ones(len(cells[0]), np.bool_), cells), shape=shape).astype(np.float32)
