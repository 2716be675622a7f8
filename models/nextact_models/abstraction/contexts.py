"""What surrounds each logged transition: the state before, the action, and the change in value."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsmr
from sklearn.utils.extmath import randomized_svd

from nextact_models.simulator.experience import Experience
from nextact_models.text.arrays import Flags, Floats, Ints

OPENING = 5.0
"""Openings follow nothing, which is a context of its own: so far along an axis of its own."""

_MOST_TRANSITIONS = 8000
_COMPONENTS = 48


@dataclass(frozen=True)
class Contexts:
    """A sample of transitions, and what surrounded each."""

    sources: Ints
    targets: Ints
    causes: Floats
    """The state and the action, whitened."""
    gains: Floats
    """The change in a rough, linear estimate of value."""

    @classmethod
    def of(cls, experience: Experience, discount: float, rng: np.random.Generator) -> Contexts:
        sources = np.sort(rng.permutation(experience.continued)[:_MOST_TRANSITIONS])
        targets = experience.successors[sources]
        before, after = experience.states[sources], experience.states[targets]
        actions = experience.actions[experience.taken[sources]]
        causes = whiten(np.hstack([components(each.to_scipy(), rng) for each in (before, actions)]))
        returns = experience.returns(discount)[targets]
        known = np.flatnonzero(np.isfinite(returns))
        weights = np.zeros((before.width, 1), np.float32)
        if len(known):
            centred = returns[known] - returns[known].mean()
            weights[:, 0] = lsmr(
                after[known].to_scipy().astype(float), centred.astype(float), damp=8.0, maxiter=30
            )[0]
        return cls(sources, targets, causes, (after.times(weights) - before.times(weights))[:, 0])

    def among(self, kept: Flags) -> Contexts:
        return Contexts(self.sources[kept], self.targets[kept], self.causes[kept], self.gains[kept])


def components(rows: csr_array, rng: np.random.Generator) -> Floats:
    """The leading principal components, as many as so many rows can bear."""
    count = min(_COMPONENTS, 1 + rows.shape[0] // 16, rows.shape[1])
    left, sizes, _ = randomized_svd(rows, count, n_iter=2, random_state=int(rng.integers(2**32)))
    scores: Floats = left * sizes
    return scores


def whiten(points: Floats) -> Floats:
    """Uncorrelated columns of variance 1. Those that hardly vary are dropped."""
    left, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    whitened: Floats = left[:, sizes > 1e-3 * len(points) ** 0.5] * len(points) ** 0.5
    return whitened
