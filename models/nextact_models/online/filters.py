"""Kalman temporal differences (Pietquin, Geist and Chandramohan, 2011) for Q = θ · φ.

The weights θ are the hidden state of a Kalman filter, and each reward observes them (eq. 9):

    r = θ · φ − γ max θ · φ′ + noise of variance R

The filters differ in how they treat the max. Without a successor, all three are Bayesian ridge
regression. Everything is float64: a covariance loses its smallest eigenvalues in float32.
"""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Self

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import cholesky, lu_factor, lu_solve
from scipy.linalg.blas import dger

from nextact_models.dialogue.filters import FilterName

Doubles = NDArray[np.float64]


class Transition(NamedTuple):
    phi: Doubles
    """The features of the action taken."""
    reward: float
    successors: Doubles | None = None
    """A row of features for each action that the next state offered. None at the end."""
    discount: float = 0.95
    noise: float = 1.0
    offsets: Doubles | float = 0.0
    """What each successor is known to be worth, besides θ · φ′."""


class KalmanFilter(Struct, tag=True):
    """A mean θ and a covariance P. The linear forms share one update, with h = φ − γφ′:

    K = Pz / (hᵀPz + R)        θ += K (r − hᵀθ)        P −= K hᵀP
    """

    mean: Doubles
    covariance: Doubles

    symmetric: ClassVar[bool] = True
    """Whether the instrument z is h, which keeps P a true covariance. Otherwise it is φ."""

    @classmethod
    def start(cls, covariance: ArrayLike, mean: ArrayLike | None = None) -> Self:
        """A filter at its prior. The mean is zero unless it is given."""
        prior = np.array(covariance, np.float64, order="C")
        theta = np.zeros(len(prior)) if mean is None else np.array(mean, np.float64)
        if theta.ndim != 1 or prior.shape != (len(theta), len(theta)):
            raise ValueError(f"a covariance of shape {prior.shape} does not fit {theta.shape}")
        return cls(theta, prior)

    def update(self, transition: Transition) -> float:
        """Learns from one transition. Returns its error, shrunk to the size that noise explains."""
        return self._step(transition, transition.noise)

    def retract(self, transition: Transition) -> None:
        """Undoes an earlier update: exactly, unless the best successor has changed since."""
        self._step(transition, -transition.noise)

    def revise(self, transition: Transition, difference: float) -> None:
        """An earlier update's reward was `difference` larger: θ += Pz · difference / R."""
        instrument = self._linearise(transition)[0] if self.symmetric else transition.phi
        self.mean += self.covariance @ instrument * (difference / transition.noise)

    def future(self, transition: Transition) -> float | None:
        """γ max θ · φ′, or None at the end."""
        if transition.successors is None:
            return None
        return transition.discount * float(
            (transition.successors @ self.mean + transition.offsets).max()
        )

    def loosen(self, share: float, prior: Doubles) -> None:
        """Process noise, P ← (1 − ρ)P + ρP₀.

        The paper's random walk lets P grow without limit wherever nothing is observed.
        """
        self.covariance *= 1.0 - share
        self.covariance += share * prior

    def add_precision(self, precisions: Doubles, anchor: Doubles) -> None:
        """As if the prior, whose mean is `anchor`, had had this much more on P⁻¹'s diagonal."""
        factors = lu_factor(np.eye(len(anchor)) + self.covariance * precisions)
        self.mean = anchor + lu_solve(factors, self.mean - anchor)
        self.covariance = self._tidied(lu_solve(factors, self.covariance))

    def zero(self, weights: NDArray[np.int64]) -> None:
        """Sets some weights to 0, and the rest to what they would have been without those."""
        columns = self.covariance[:, weights]
        self.mean -= columns @ np.linalg.solve(columns[weights], self.mean[weights])

    def resize(self, kept: NDArray[np.int64], size: int) -> None:
        """Keeps some weights, and appends new ones of mean 0 and variance 1.

        The others are conditioned on, not integrated out. That leaves P⁻¹ the plain sum over the
        kept features, so that earlier updates can still be revised and retracted.
        """
        dropped = np.setdiff1d(np.arange(len(self.mean)), kept)
        upper, lower = self.covariance[kept], self.covariance[dropped]
        block = upper[:, kept]
        if len(dropped):
            block -= upper[:, dropped] @ np.linalg.solve(lower[:, dropped], lower[:, kept])
        self.covariance = np.eye(size)
        self.covariance[: len(kept), : len(kept)] = self._tidied(block)
        self.mean = np.pad(self.mean[kept], (0, size - len(kept)))

    def _tidied(self, matrix: Doubles) -> Doubles:
        return np.ascontiguousarray((matrix + matrix.T) / 2 if self.symmetric else matrix)

    def _linearise(self, transition: Transition) -> tuple[Doubles, float]:
        """h and the temporal difference, at the successor that the mean prefers."""
        phi, reward, successors, discount, _, offsets = transition
        error = reward - float(phi @ self.mean)
        if successors is None:
            return phi, error
        values = successors @ self.mean + offsets
        best = values.argmax()
        return phi - discount * successors[best], error + discount * float(values[best])

    def _step(self, transition: Transition, noise: float) -> float:
        h, error = self._linearise(transition)
        row = h @ self.covariance
        column = row if self.symmetric else self.covariance @ transition.phi
        doubt = float(h @ column)
        # hᵀPφ can be negative. Adding to the noise keeps the gain from passing through infinity.
        total = abs(doubt) + noise if noise > 0 else doubt + noise
        if total / noise > _SMALLEST_SHARE:
            self._correct(column, row, total, error)
        return float(error * (noise / total) ** 0.5) if noise > 0 else error

    def _correct(self, column: Doubles, row: Doubles, total: float, error: float) -> None:
        self.mean += column * (error / total)
        # Splitting the divisor between the factors keeps a symmetric P so, to the last bit.
        root = abs(total) ** -0.5
        sign = -1.0 if total > 0 else 1.0
        self.covariance = dger(
            sign, row * root, column * root, a=self.covariance.T, overwrite_a=True
        ).T


_SMALLEST_SHARE = 1e-9
"""A retraction that would leave less than this of the evidence takes back more than was given."""


class Linearised(KalmanFilter):
    """z = h. It minimises the Bellman residual, so chance in the next state biases it."""


class Instrumental(KalmanFilter):
    """z = φ, which the next state's chance cannot reach. It is recursive least-squares TD."""

    symmetric: ClassVar[bool] = False


class SigmaPoint(KalmanFilter):
    """The paper's KTD-Q (eq. 10): the unscented transform carries the uncertainty through the max.

    θⱼ = θ, and θ ± each column of chol((n + κ)P), weighted κ / (n + κ) and 1 / 2(n + κ)
    rⱼ = θⱼ · φ − γ max θⱼ · φ′        S = var(rⱼ) + R        K = cov(θⱼ, rⱼ) / S
    θ += K (r − mean rⱼ)               P −= K S Kᵀ
    """

    kappa: ClassVar[float] = 1.0
    """A negative κ, as in the usual 3 − n, can make the variance negative."""

    def update(self, transition: Transition) -> float:
        phi, reward, successors, discount, noise, offsets = transition
        if successors is None:
            return super().update(transition)
        size = len(self.mean)
        reach = size + self.kappa
        root = cholesky(self.covariance.T, lower=True, check_finite=False)
        # The points are never built: only their products with the features are needed.
        features = np.vstack((phi, successors))
        steps = features @ root * reach**0.5
        values = np.hstack((np.zeros((len(features), 1)), steps, -steps))
        values += (features @ self.mean)[:, None]
        rewards = values[0] - discount * (values[1:].T + offsets).max(axis=1)
        weights = np.full(2 * size + 1, 0.5 / reach)
        weights[0] = self.kappa / reach
        expected = float(weights @ rewards)
        total = float(weights @ (rewards - expected) ** 2) + noise
        cross = root @ (rewards[1 : size + 1] - rewards[size + 1 :]) * (0.5 / reach**0.5)
        self._correct(cross, cross, total, reward - expected)
        return float((reward - expected) * (noise / total) ** 0.5)


AnyFilter = Instrumental | Linearised | SigmaPoint

FILTERS: Mapping[FilterName, type[AnyFilter]] = {
    "instrumental": Instrumental,
    "linearised": Linearised,
    "sigma-point": SigmaPoint,
}
