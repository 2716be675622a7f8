"""Sampled steps in a Bottleneck Simulator, many at once."""

import numpy as np

from nextact_models.simulator.bottleneck import Simulator
from nextact_models.text.arrays import Floats, Ints, owners_of


def step(simulator: Simulator, actions: Ints, rng: np.random.Generator) -> Ints:
    """The real state that each action leads to: z′ ~ P(z′ | s, a), s′ ~ P(s′ | z′). −1 ends."""
    reached = simulator.transitions[actions].cumsum(axis=1)
    abstract = (reached <= rng.random((len(actions), 1))).sum(axis=1)
    pools = simulator.pools
    bounds = np.append(pools.indptr, pools.indptr[-1])
    first, end = bounds[abstract], bounds[abstract + 1]
    shares = np.concatenate(([0], pools.data.cumsum(dtype=np.float64)))
    drawn = shares.searchsorted(shares[first] + rng.random(len(actions)), side="right") - 1
    states: Ints = np.where(first < end, pools.indices[np.minimum(drawn, end - 1)], -1)
    return states


def best_actions(scores: Floats, offsets: Ints) -> Ints:
    """The position of the best score in each run."""
    best: Ints = np.lexsort((-scores, owners_of(offsets)))[offsets[:-1]]
    return best
