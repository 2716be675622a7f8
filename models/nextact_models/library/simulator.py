"""A Bottleneck Simulator of any environment that has a few actions and rows of numbers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nextact_models.abstraction.kmeans import by_kmeans
from nextact_models.algorithms.material import completed
from nextact_models.library.log import TransitionLog
from nextact_models.library.policies import Policy, check_discount, policy_of
from nextact_models.simulator.descent import folds_of
from nextact_models.simulator.fitting import Model, fit_model
from nextact_models.simulator.rollouts import fit_by_rollouts
from nextact_models.simulator.tabular import learn_table
from nextact_models.text.arrays import Floats, Ints, owners_of

Abstraction = Callable[[Floats], ArrayLike]
"""From rows of observations to a whole number for each."""

_MOST_STATES = 512


@dataclass(frozen=True)
class BottleneckSimulator:
    _log: TransitionLog
    _model: Model
    _abstraction: Abstraction
    _labels: Ints
    """What the abstraction calls each abstract state, sorted."""

    @classmethod
    def fit(
        cls,
        log: TransitionLog,
        abstraction: Abstraction | int = 32,
        *,
        discount: float = 0.95,
        by_worth: bool = True,
        seed: int = 0,
    ) -> BottleneckSimulator:
        """A number as the abstraction asks for k-means with that many clusters.

        `by_worth` also tells next states apart by their value. Without it, the model is as
        published.
        """
        check_discount(discount)
        rng, experience = np.random.default_rng(seed), log.experience
        classify = abstraction if callable(abstraction) else _kmeans(log, abstraction, rng)
        labels, states = np.unique(_classified(classify, log.observations), return_inverse=True)
        if len(labels) > _MOST_STATES:
            raise ValueError(f"the abstraction has {len(labels)} states: at most {_MOST_STATES}")
        factors, folds = np.eye(len(labels), dtype=np.float32), folds_of(experience.episodes, rng)
        work = fit_model(experience, states, factors, folds, discount, rng, by_worth=by_worth)
        return cls(log, completed(work), classify, labels)

    def train_policy(self) -> Policy:
        """The Bottleneck policy, which sees the whole observation, by the exact expectation."""
        return policy_of(self._model.policy(self._model.simulator.solve()), self._log)

    def train_by_rollouts(self, *, seed: int = 0) -> Policy:
        """The Bottleneck policy as published, by Q-learning on sampled rollouts."""
        work = fit_by_rollouts(self._model, np.random.default_rng(seed))
        return policy_of(completed(work), self._log)

    def train_table(self, *, seed: int = 0) -> Policy:
        """The State Abstraction policy, which sees the abstract state alone, by Q-learning."""
        offers, count = self._model.offers, self._log.spaces.actions
        states = self._states(self._log.observations[offers.states])
        cells = states[owners_of(offers.offsets)] * count + offers.rows % count
        size, free = (len(self._labels) + 1) * count, np.zeros(len(cells), np.float32)
        work = learn_table(self._model.simulator, cells, size, free, np.random.default_rng(seed))
        table = self._log.scale * completed(work).reshape(-1, count)
        return Policy(self._log.spaces, lambda observations: table[self._states(observations)])

    def evaluate(self, policy: Policy) -> float:
        """A policy's expected discounted return in the simulator, from the logged starts."""
        simulator = self._model.simulator
        best = policy.q(self._log.observations[self._model.offers.states]).argmax(axis=1)
        chances = np.eye(self._log.spaces.actions, dtype=np.float32)[best].ravel()
        return self._log.scale * simulator.evaluate(chances, simulator.discount)

    def _states(self, observations: Floats) -> Ints:
        """Those that the log never reached share one more number."""
        labels = _classified(self._abstraction, observations)
        known = np.isin(labels, self._labels)
        return np.where(known, self._labels.searchsorted(labels), len(self._labels))


def _kmeans(log: TransitionLog, size: int, rng: np.random.Generator) -> Abstraction:
    if not 1 <= size <= _MOST_STATES:
        raise ValueError(f"k-means needs from 1 to {_MOST_STATES} clusters: {size}")
    states = log.experience.states
    clusters = by_kmeans(states, np.arange(states.width), size, rng)
    return lambda observations: clusters.assign(log.spaces.states(observations))


def _classified(abstraction: Abstraction, observations: Floats) -> Ints:
    labels = np.asarray(abstraction(observations))
    if labels.shape != observations.shape[:1] or labels.dtype.kind not in "biu":
        raise ValueError("the abstraction must give one whole number for each row of observations")
    return labels.astype(np.int64)
