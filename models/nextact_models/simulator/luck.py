"""Takes luck out of the rewards before the network sees them.

The network is pressed hard to fit rewards, or it would never find the few that are earned by skill.
Where they are a matter of chance it then fits the chance: a blind guess that won three times passes
for a sure thing, and the plan is built on it. A Gaussian process can tell the two apart:

    y = f(x) + ε(x)        cov(f(x), f(x′)) = c exp(−Σ_j λ_j (x_j − x′_j)²)

The marginal likelihood sets how much each input matters, λ, and the spread of ε is that of the
residuals nearby. So a reward that its neighbours contradict is pulled to their mean, and one that
stands where rewards are sure is left alone. The terms of a family share one λ.
"""

import math
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csc_array, csr_array, hstack
from sklearn.isotonic import IsotonicRegression
from torch import Tensor

from nextact_models.simulator.adam import Adam
from nextact_models.simulator.experience import Experience, Inputs
from nextact_models.text.arrays import Ints, owners_of

MOST_SMOOTHED = 2000
"""The time grows with the cube of this."""

_MOST_TRUST, _WELL_EXPLAINED = 0.8, 0.12
"""Where the process explains little, as with rare clicks, the network may yet find more."""
_FEWEST, _MOST_FITTED, _MOST_INPUTS = 24, 600, 500
_STEPS, _RATE = 60, 0.15
_NOISE_STEPS = (30, 40, 50)
_LASSO, _KNEE = 25.0, 0.01
_LEAST_NOISE, _MOST_VARIANCE = 0.02, 8.0
"""As shares of the rewards' variance. They keep the covariance well conditioned."""
_FARTHEST = 30.0
"""Beyond this, the kernel's values would be denormal, and slow."""


class _Posterior(NamedTuple):
    precision: Tensor
    weights: Tensor
    noise: Tensor

    @classmethod
    def of(cls, covariance: Tensor, noise: Tensor, rewards: Tensor) -> _Posterior:
        precision = torch.cholesky_inverse(torch.linalg.cholesky(covariance + noise.diag()))
        return cls(precision, precision @ rewards, noise)

    def noisiness(self, nearness: Tensor) -> Tensor:
        """The variance of ε near some points, as a multiple of its mean."""
        squares = self.noise + self.noise**2 * (self.weights**2 - self.precision.diag())
        nearby = (nearness @ squares + squares.mean()) / (nearness.sum(1) + 1)
        return nearby / nearby.mean()


def smoothed(
    experience: Experience, states: Ints, rewards: Tensor, seen: Tensor, rng: np.random.Generator
) -> Tensor:
    """What each state's action earned, less most of its luck, by what each row of `seen` marks."""
    if seen.sum(1).min() < _FEWEST:
        return rewards.expand_as(seen)
    points, groups = _points(experience, states)
    mean, spread = rewards.mean(), rewards.std() + 1e-6
    rewards = (rewards - mean) / spread
    some = rng.permutation(len(states))[:_MOST_FITTED]
    scales, signal, noise, fitted = _fit(points[some], groups, rewards[some])
    nearness = _nearness(points * scales)
    noises = noise * fitted.noisiness(nearness[:, some]) + _LEAST_NOISE
    fits = [_calibrated(signal * nearness, noises, rewards, known) for known in seen.bool()]
    expected, explained = zip(*fits, strict=True)
    trust = _MOST_TRUST * min(max(fmean(explained) / _WELL_EXPLAINED, 0.0), 1.0)
    return mean + spread * rewards.lerp(torch.stack(expected), trust)


def _calibrated(
    covariance: Tensor, noises: Tensor, rewards: Tensor, known: Tensor
) -> tuple[Tensor, float]:
    """The expected rewards, and the share of their variance that is explained with each left out.

    The posterior mean is too timid about all-or-nothing rewards, so it is mapped onto them.
    """
    covariance, rewards = covariance[:, known], rewards[known]
    posterior = _Posterior.of(covariance[known], noises[known], rewards)
    left_out = rewards - posterior.weights / posterior.precision.diag()
    curve = IsotonicRegression(out_of_bounds="clip").fit(left_out.numpy(), rewards.numpy())
    expected = torch.from_numpy(curve.predict((covariance @ posterior.weights).numpy()))
    return expected, float(1 - (rewards - left_out).var() / (rewards.var() + 1e-6))


def _fit(
    points: Tensor, groups: Tensor, rewards: Tensor
) -> tuple[Tensor, Tensor, Tensor, _Posterior]:
    """√λ for each input, c, the mean variance of ε, and the posterior."""
    start = -math.log(2 * float(points.var(0).sum()) + 1)
    logs = torch.cat((torch.full((2,), -0.5), torch.full((int(groups.max()) + 1,), start)))
    optimiser, noisiness = Adam([logs.requires_grad_()], memory=0.95), torch.ones(len(points))
    for step in range(_STEPS):
        (signal, noise), relevance = logs[:2].exp().clamp(max=_MOST_VARIANCE), logs[2:].exp()
        scales = relevance.sqrt()[groups]
        nearness, noises = _nearness(points * scales), noise * noisiness + _LEAST_NOISE
        with torch.no_grad():
            posterior = _Posterior.of(signal * nearness, noises.detach(), rewards)
            # The gradient of the negative log likelihood by the covariance.
            pull = (posterior.precision - posterior.weights.outer(posterior.weights)) / 2
            if step in _NOISE_STEPS:
                noisiness = posterior.noisiness(nearness)
        prior = _LASSO * _KNEE * (relevance / _KNEE).log1p().sum()
        torch.autograd.backward(signal * (pull * nearness).sum() + pull.diag() @ noises + prior)
        optimiser.step(_RATE)
    return scales.detach(), signal.detach(), noise.detach(), posterior


def _nearness(points: Tensor) -> Tensor:
    squares = points.square().sum(1)
    distances = torch.addmm(squares[:, None] + squares, points, points.T, alpha=-2)
    return (-distances.clamp(0, _FARTHEST)).exp()


def _points(experience: Experience, states: Ints) -> tuple[Tensor, Tensor]:
    """The inputs that vary most, and which λ each has. Time is one, since habits change."""
    sides = experience.states[states], experience.actions[experience.taken[states]]
    (before, first), (sent, second) = map(_columns, sides, experience.families, strict=True)
    times = csr_array(states[:, None] / np.float32(len(experience)))
    columns = hstack((before, sent, times), format="csc")
    names = np.concatenate((2 * first, 2 * second + 1, [-1]))
    variances = columns.power(2).mean(axis=0) - columns.mean(axis=0) ** 2
    kept = np.argsort(-variances, kind="stable")[: min(_MOST_INPUTS, (variances > 0).sum())]
    points = torch.from_numpy(columns[:, kept].toarray()).float()
    return points - points.mean(0), torch.from_numpy(np.unique(names[kept], return_inverse=True)[1])


def _columns(inputs: Inputs, families: csc_array | None) -> tuple[csr_array, Ints]:
    """A family gives a column that says if it is there, and columns that say which term it is."""
    columns, names = inputs.to_scipy(), np.arange(inputs.width)
    if families is None:
        return columns, names
    owners, present = owners_of(families.indptr), columns @ families
    names[families.indices] = inputs.width + owners
    heights = np.ones(inputs.width, np.float32)
    heights[families.indices] = families.data
    even = csc_array(
        (1 / np.diff(families.indptr)[owners], families.indices, families.indptr), families.shape
    )
    which = columns * heights - present @ even.T
    return hstack((which, present), format="csr"), np.r_[
        names, -1 - np.arange(1, families.shape[1] + 1)
    ]
