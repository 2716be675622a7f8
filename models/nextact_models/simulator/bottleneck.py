"""The Bottleneck Simulator (Serban et al., 2018, section 3), and its exact solution.

A step goes from a real state s, by an action a, to an abstract state z′ ~ P(z′ | s, a), and on to
a real state drawn from the pool of z′. So a policy in it is known by the value of each pool:

    Q(s, a) = R(s, a) + γ Σ_z′ P(z′ | s, a) V(z′)        V(z) = mean over the pool of max_a Q(s, a)

We depart from the paper in taking a soft maximum. The hard one picks the luckiest error at every
step, until waiting seems to cost nothing.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from nextact_models.dialogue.objective import Yardstick
from nextact_models.text.arrays import Floats, Ints, owners_of

TEMPERATURE = 0.05

_MOST_SWEEPS = 300
_TOLERANCE = 1e-4


def temperature_of(yardstick: Yardstick) -> float:
    """Where prizes are rare, values are small, and the usual one would plan for random play."""
    return TEMPERATURE * yardstick.fullness


def soft_maximum(q: Floats, offsets: Ints, temperature: float) -> Floats:
    """Each state's value under a Boltzmann policy. At a temperature of 0 it is the best Q."""
    starts = offsets[:-1]
    best: Floats = np.maximum.reduceat(q, starts)
    if not temperature:
        return best
    gaps = q - best[owners_of(offsets)]
    weights = np.exp(np.maximum(gaps / temperature, -60), dtype=np.float32)
    totals = np.add.reduceat(weights, starts)
    return (best + np.add.reduceat(weights * gaps, starts) / totals).astype(np.float32)


@dataclass(frozen=True)
class Simulator:
    rewards: Floats
    """The expected reward of each action, net of its cost."""
    transitions: Floats
    """Each action's chance of each abstract state. What a row lacks of 1 is that of ending."""
    offsets: Ints
    """Where each state's actions start, and where the last one's end."""
    pools: csr_array
    """Each abstract state's chance of each real one. One with an empty pool is an ending."""
    starts: Ints
    """The states in which an episode can start."""
    discount: float
    temperature: float = TEMPERATURE

    def q(self, values: Floats) -> Floats:
        """The value of each action, given that of each abstract state."""
        q: Floats = self.rewards + self.discount * (self.transitions @ values)
        return q

    def solve(self) -> Floats:
        """The value of each abstract state, by iterating the exact expectation."""
        values = np.zeros(self.transitions.shape[1], np.float32)
        for _ in range(_MOST_SWEEPS):
            before = values
            values = self.pools @ soft_maximum(self.q(values), self.offsets, self.temperature)
            if np.abs(values - before).max() < _TOLERANCE:
                break
        return values

    def evaluate(self, chances: Floats, discount: float = 1.0) -> float:
        """The expected return of a policy, given as the chance of each action in its state."""
        policy = csr_array((chances, np.arange(len(chances)), self.offsets))
        rewards, moves = policy @ self.rewards, discount * (policy @ self.transitions)
        # A simulated user who never leaves would have no finite return.
        lasting = np.eye(moves.shape[1]) - 0.999 * (self.pools @ moves)
        values = np.linalg.solve(lasting, self.pools @ rewards)
        return float((rewards + moves @ values)[self.starts].mean())


def pools_of(membership: Floats) -> csr_array:
    """From each real state's share in each abstract state."""
    totals = membership.sum(axis=0)
    return csr_array((membership / np.where(totals > 0, totals, 1)).T.astype(np.float32))
