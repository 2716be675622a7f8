"""A policy's value in the Bottleneck Simulator, corrected on real transitions.

The simulator forecasts each candidate's reward, its chance of ending the dialogue, and the worth
of where it leads. With φ(s, a) made of those forecasts, the policy's Q = θ · φ is the fixed point

    Σ_t ρ_t φ_t (r_t + θ · Σ_a π(a | s_t+1) φ(s_t+1, a) − θ · φ_t) = 0

on dialogues that the simulator was not fitted to (LSTD-Q; Lagoudakis and Parr, 2003). It needs
overlap only turn by turn, and is right only as far as the forecasts capture what matters.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nextact_models.dialogue.situation import Situation
from nextact_models.evaluation.episodes import Doubles
from nextact_models.evaluation.estimators import Weighed, Weighting, effective_size, weighed
from nextact_models.policy.scorer import Scorer
from nextact_models.text.arrays import Ints, offsets_of

_RIDGE = 1.0
_FOLDS = 5
_HEAVIEST = 30.0
_KNOTS = np.array([-1.0, -0.5, 0.0, 0.5, 1.0])
_DEPTHS = np.array([1, 2, 4, 8, 16, 32])
FEATURES = 6 + 2 * len(_KNOTS) + len(_DEPTHS)


def forecasts(model: Scorer, situations: Sequence[Situation], depths: Ints) -> Doubles:
    """φ, with a row for each candidate. A model without a simulator offers its Q alone."""
    stick, seen = model.yardstick, model.foresee(situations)
    if seen:
        now, later, going_on = (
            seen.immediate / stick.scale,
            seen.future / stick.scale,
            1 - seen.ending,
        )
    else:
        now = model.score(situations).q
        later = going_on = np.zeros_like(now)
    counts = [len(each.candidates) for each in situations]
    prices = [each.cost or 0.0 for situation in situations for each in situation.candidates]
    costs = np.array([stick.of_worth(stick.objective.cost * each) for each in prices])
    best = np.maximum.reduceat(now + later - costs, offsets_of(counts)[:-1]).repeat(counts)
    bends = [np.maximum(each[:, None] - _KNOTS, 0) for each in (later, best)]
    stages = depths.repeat(counts)[:, None] >= _DEPTHS
    return np.column_stack((np.ones(len(now)), now, later, going_on, costs, best, *bends, stages))


class Simulation:
    """`taken` is φ of what was sent at each step, and `expected` its mean under the policy."""

    def __init__(self, weighting: Weighting, taken: Doubles, expected: Doubles) -> None:
        self._weighting, self._episodes = weighting, weighting.episodes
        self._taken, self._expected = taken, expected
        self._ratios = weighting.ratios.clip(max=_HEAVIEST)
        self._instruments = self._ratios[:, None] * taken
        self._differences = taken - self._episodes.following(expected)
        # The constant is all but free, so that little data gives the mean and not zero.
        self._ridge = np.diag([1e-6, *[_RIDGE] * (taken.shape[1] - 1)])

    def estimate(self) -> Weighed:
        episodes, starts = self._episodes, self._expected[self._episodes.firsts]
        inverse = np.linalg.pinv(self._instruments.T @ self._differences + self._ridge)
        # The estimate is linear in the rewards, and these are its weights.
        weights = self._instruments @ (starts.mean(axis=0) @ inverse)
        rewards = episodes.filled(weights[episodes.lasts])
        theta = inverse @ (rewards @ self._instruments)
        values = starts @ theta
        influence = episodes.totals(weights * (rewards - self._differences @ theta))
        influence += (values - values.mean()) / len(values)
        ratios, returns = self._weighting.ratios, episodes.totals(rewards)
        found = weighed(episodes, float(values.mean()), influence, ratios, returns)
        return replace(found, effective=effective_size(weights[episodes.lasts]))

    def doubly_robust(self) -> Weighed:
        """Each dialogue's Q comes from a θ that was fitted to other dialogues."""
        episodes, rewards = self._episodes, self._weighting.rewards
        folds = episodes.dialogues[episodes.owners] % _FOLDS
        taken, expected = np.zeros((2, len(rewards)))
        for fold in range(_FOLDS):
            held, instruments = folds == fold, self._instruments[folds != fold]
            system = instruments.T @ self._differences[~held] + self._ridge
            theta = np.linalg.pinv(system) @ (rewards[~held] @ instruments)
            taken[held], expected[held] = self._taken[held] @ theta, self._expected[held] @ theta
        returns = episodes.totals(rewards)
        bounds = min(returns.min(), 0), max(returns.max(), 0)
        return self._weighting.doubly_robust(taken.clip(*bounds), expected.clip(*bounds))
