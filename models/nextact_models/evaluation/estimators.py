"""Importance-weighted estimates of a policy's value, from a log that another policy wrote.

    ρ_t = π(a_t | s_t) / p_t        w_t = ρ_0 ⋯ ρ_t

Each estimate comes with every dialogue's influence on it, from which its interval follows, and so
does that of the difference between two policies.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nextact_models.evaluation.episodes import Doubles, Episodes
from nextact_models.evaluation.intervals import ALPHA, Interval, student

_LARGEST_LOG = 200.0


@dataclass(frozen=True)
class Weighed:
    value: float
    influence: Doubles
    """By dialogue. Their squares add up to the variance."""
    effective: float
    """Kish's effective sample size."""
    below: float = 0.0
    above: float = 0.0
    """How far it would move if all of the weight went to the worst, or to the best, return."""
    missing: float = 0.0
    """The share of the policy's behaviour that the log is shown to lack."""

    def interval(self, alpha: float = ALPHA) -> Interval:
        """Student's, widened for one more dialogue at either extreme, and for what is missing.

        Weights and rare rewards are skewed, so the sample's spread is least when it is most wrong.
        """
        effective = max(self.effective, 2.0)
        variance = float(self.influence @ self.influence) * effective / (effective - 1)
        margins = [
            reach / effective
            + reach * self.missing
            + student(alpha, effective - 1) * math.sqrt(variance + (reach / effective) ** 2)
            for reach in (self.below, self.above)
        ]
        return Interval(self.value, self.value - margins[0], self.value + margins[1])

    def less(self, other: Weighed) -> Weighed:
        """The difference, on the same dialogues. What moves both alike cancels."""
        return Weighed(
            self.value - other.value,
            self.influence - other.influence,
            min(self.effective, other.effective),
            max(self.below, other.above),
            max(self.above, other.below),
            self.missing + other.missing,
        )


def effective_size(weights: Doubles) -> float:
    squares = float(weights @ weights)
    return float(weights.sum()) ** 2 / squares if squares else 0.0


def missing_share(weights: Doubles) -> float:
    """Weights average 1 if the log could have shown all that the policy does."""
    return max(1 - float(weights.mean() + 2 * weights.std() / math.sqrt(len(weights))), 0.0)


class Weighting:
    """`chances` is the policy's probability of what was sent, at each step."""

    def __init__(self, episodes: Episodes, chances: Doubles) -> None:
        self.episodes = episodes
        self.ratios = chances / np.maximum(episodes.probabilities, 1e-12)

    @cached_property
    def weights(self) -> Doubles:
        """w_t. Products are taken as sums of logarithms, with the zeros counted apart."""
        episodes, possible = self.episodes, self.ratios > 0
        sums = np.cumsum([np.log(np.where(possible, self.ratios, 1)), ~possible], axis=1)
        starts = np.pad(sums, ((0, 0), (1, 0)))[:, episodes.firsts]
        logs, zeros = sums - starts[:, episodes.owners]
        logs[zeros > 0] = -np.inf
        # Weights that would overflow are scaled down together, which keeps their effective size.
        weights: Doubles = np.exp(logs - max(logs.max() - _LARGEST_LOG, 0))
        return weights

    @cached_property
    def whole(self) -> Doubles:
        """The weight of each episode."""
        return self.weights[self.episodes.lasts]

    @cached_property
    def rewards(self) -> Doubles:
        return self.episodes.filled(self.whole)

    def per_turn(self) -> Weighed:
        """Σ_t ρ_t R / T: eq. 44 of Serban et al. (2018), without its zero for negative sentiment.

        It ignores what a choice does to later turns, and so is biased, but it is never starved.
        """
        episodes = self.episodes
        weights = episodes.totals(self.ratios) / episodes.lengths
        returns = episodes.totals(episodes.filled(weights))
        return self._mean(weights * returns, weights, returns)

    def importance(self) -> Weighed:
        """Σ_t w_t r_t (Precup et al., 2000). Unbiased, and the noisiest."""
        sums = self.episodes.totals(self.weights * self.rewards)
        plain = self._mean(sums, self.whole, self.episodes.totals(self.rewards))
        # Weight that it has not seen counts as a return of zero, where the others assume the mean.
        return replace(
            plain,
            below=max(plain.below, plain.below - plain.value),
            above=max(plain.above, plain.above + plain.value),
        )

    def self_normalised(self) -> Weighed:
        """Σ_t mean(w_t r_t) / mean(w_t). An episode that has ended keeps its last weight."""
        zeros = np.zeros(len(self.rewards))
        return self.doubly_robust(zeros, zeros)

    def doubly_robust(self, taken: Doubles, expected: Doubles) -> Weighed:
        """mean V(s_0) + Σ_t mean(w_t δ_t) / mean(w_t),  δ_t = r_t + V(s_t+1) − Q(s_t, a_t)

        Thomas and Brunskill (2016). `taken` is a model's Q, and `expected` its V under the policy.
        """
        episodes, weights, depths = self.episodes, self.weights, self.episodes.depths
        surprises = self.rewards + episodes.following(expected) - taken
        ended = np.bincount(episodes.lengths, self.whole).cumsum()[:-1]
        totals = np.bincount(depths, weights) + ended
        totals[totals == 0] = np.inf
        means = np.bincount(depths, weights * surprises) / totals
        later = np.append((means / totals)[::-1].cumsum()[::-1], 0)
        starts = expected[episodes.firsts]
        influence = episodes.totals(weights * (surprises - means[depths]) / totals[depths])
        influence += (starts - starts.mean()) / len(episodes) - self.whole * later[episodes.lengths]
        value = float(starts.mean() + means.sum())
        return weighed(episodes, value, influence, self.whole, episodes.totals(self.rewards))

    def _mean(self, sums: Doubles, weights: Doubles, returns: Doubles) -> Weighed:
        value = float(sums.mean())
        return weighed(self.episodes, value, (sums - value) / len(sums), weights, returns)


def weighed(
    episodes: Episodes, value: float, influence: Doubles, weights: Doubles, returns: Doubles
) -> Weighed:
    """From each episode's influence, weight and return."""
    return Weighed(
        value,
        np.bincount(episodes.dialogues, influence).astype(np.float64),
        effective_size(weights),
        max(value - float(returns.min()), 0.0),
        max(float(returns.max()) - value, 0.0),
        missing_share(weights),
    )
