"""Logged transitions as plain arrays. The simulator knows nothing of text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array, csr_array, hstack

from nextact_models.text.arrays import (
    Bags,
    Flags,
    Floats,
    Ints,
    Sparse,
    add_rows,
    offsets_of,
    owners_of,
)
from nextact_models.text.compiled import compiled


@dataclass(frozen=True)
class Inputs:
    """Rows of features, each with a sparse part and a dense one."""

    sparse: Bags
    dense: Floats

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: Ints) -> Inputs:
        return Inputs(self.sparse[rows], self.dense[rows])

    @property
    def width(self) -> int:
        """The sparse columns come first."""
        return self.sparse.width + int(self.dense.shape[1])

    @property
    def uses(self) -> Ints:
        """In how many rows each column is used."""
        sparse = np.bincount(self.sparse.columns, minlength=self.sparse.width)
        return np.concatenate((sparse, np.count_nonzero(self.dense, axis=0)))

    def times(self, weights: Floats) -> Floats:
        if len(weights) != self.width:
            raise ValueError(f"{self.width} columns cannot multiply {len(weights)} rows")
        return project(self.sparse.arrays, self.dense, np.ascontiguousarray(weights, np.float32))

    def transposed_times(self, weights: Floats) -> Floats:
        bags, product = self.sparse, np.zeros((self.width, weights.shape[1]), np.float32)
        _scatter(bags.columns, bags.weights, bags.offsets, np.ascontiguousarray(weights), product)
        np.matmul(self.dense.T, weights, out=product[bags.width :])
        return product

    def to_scipy(self) -> csr_array:
        return hstack((self.sparse.to_scipy(), csr_array(self.dense)), format="csr")

    @classmethod
    def of_dense(cls, dense: Floats) -> Inputs:
        return cls(Bags.empty(len(dense), 0), dense)

    @classmethod
    def concatenate(cls, parts: Sequence[Inputs]) -> Inputs:
        sparse = Bags.concatenate([part.sparse for part in parts])
        return cls(sparse, np.concatenate([part.dense for part in parts]))


@compiled
def project(sparse: Sparse, dense: Floats, weights: Floats) -> Floats:
    """`Inputs.times`, for compiled functions."""
    product: Floats = np.dot(dense, weights[len(weights) - dense.shape[1] :])
    add_rows(sparse, weights, product)
    return product


@compiled
def _scatter(columns: Ints, weights: Floats, offsets: Ints, rows: Floats, sums: Floats) -> None:
    for row in range(len(rows)):
        for entry in range(offsets[row], offsets[row + 1]):
            column, weight = columns[entry], weights[entry]
            for at in range(rows.shape[1]):
                sums[column, at] += weight * rows[row, at]


@dataclass(frozen=True)
class Experience:
    """States, oldest first, with the actions that each offered and what the one taken led to."""

    states: Inputs
    observed: Flags
    """Which columns of a state hold what is new in it, as opposed to remembered."""
    actions: Inputs
    """A row for each action on offer. One state's rows lie together."""
    offsets: Ints
    """Where each state's actions start, and where the last one's end."""
    costs: Floats
    """What each action is known to cost before it is taken."""
    taken: Ints
    """For each state, the row of the action taken, or −1."""
    rewards: Floats
    """What the action taken earned, its known cost apart. NaN if that is unknown."""
    ratings: Floats
    """What ending earned on top of that. NaN if that is unknown, or if it did not end."""
    successors: Ints
    """The state that followed, or −1."""
    ended: Flags
    """A state that neither ended nor has a successor was cut off."""
    episodes: Ints
    families: tuple[csc_array, csc_array] | tuple[None, None] = None, None
    """Which columns of states, and of actions, are alternatives to each other. See `Rows`."""

    def __len__(self) -> int:
        return len(self.taken)

    @cached_property
    def continued(self) -> Ints:
        """The states whose action is known to have led to another state."""
        return np.flatnonzero(self.successors >= 0)

    @cached_property
    def starts(self) -> Ints:
        """The first state of each episode."""
        return np.unique(self.episodes, return_index=True)[1]

    @cached_property
    def earned(self) -> Floats:
        """Reward less cost, with the rating if it ended. NaN where any of that is unknown."""
        ratings = self.ratings if np.isfinite(self.ratings).any() else np.float32(0)
        earned: Floats = self.rewards - self.costs[self.taken] + np.where(self.ended, ratings, 0)
        return earned

    def returns(self, discount: float) -> Floats:
        """The discounted return from each state. NaN where its episode's outcome is unknown."""
        earned = self.earned.tolist()
        returns = np.where(self.ended, self.earned, np.nan).tolist()
        for state, successor in reversed(list(enumerate(self.successors.tolist()))):
            if successor >= 0:
                returns[state] = earned[state] + discount * returns[successor]
        return np.array(returns, np.float32)

    def lending(
        self, needy: Flags, pools: Ints, count: int, rng: np.random.Generator
    ) -> Experience:
        """Each needy state borrows `count` actions that were taken in other states of its pool."""
        lenders = np.flatnonzero(self.taken >= 0)
        lenders = lenders[np.argsort(pools[lenders], kind="stable")]
        sizes = np.bincount(pools[lenders], minlength=pools.max() + 1)
        borrowers = np.flatnonzero(needy & (sizes[pools] > 0)).repeat(count)
        if not len(borrowers):
            return self
        drawn = offsets_of(sizes)[pools[borrowers]] + rng.integers(sizes[pools[borrowers]])
        owners = np.concatenate((owners_of(self.offsets), borrowers))
        rows = np.concatenate((np.arange(len(self.costs)), self.taken[lenders[drawn]]))
        rows = rows[owners.argsort(kind="stable")]
        offsets = offsets_of(np.bincount(owners))
        taken = np.where(self.taken >= 0, self.taken + (offsets - self.offsets)[:-1], -1)
        return replace(
            self, actions=self.actions[rows], offsets=offsets, costs=self.costs[rows], taken=taken
        )
