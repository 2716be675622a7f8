"""Ridge regression on labels, with a penalty for each group of features chosen by cross-validation.

    minimise  (y − Xw)ᵀ C (y − Xw)  +  Σ over groups g of |w_g|² / v_g

C centres errors within a context. It is the inverse covariance of labels that share an unknown
offset as large as their noise: how easy the context was, and how kind its labeller.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from nextact_models.text.arrays import Floats, Ints, select_runs

FOLDS = 4

_ITERATIONS = 60
_TOLERANCE = 1e-5
_STEPS = (6.0, 6.0, 3.0)
_SEARCHED_CONTEXTS = 4000


@dataclass(frozen=True)
class Regression:
    """A row for each label. The dense columns come before the sparse ones."""

    dense: Floats
    sparse: csr_array
    targets: Floats
    offsets: Ints
    """Where each context's rows start."""
    folds: Ints
    """The fold of each context."""
    groups: Ints
    """The group of each column."""

    def of_contexts(self, contexts: Ints) -> "Regression":
        rows, offsets = select_runs(self.offsets, contexts)
        parts = self.dense[rows], self.sparse[rows], self.targets[rows]
        return Regression(*parts, offsets, self.folds[contexts], self.groups)

    def predict(self, weights: Floats) -> Floats:
        split = self.dense.shape[1]
        predicted: Floats = self.dense @ weights[:split] + self.sparse @ weights[split:]
        return predicted

    def solve(self, variances: Floats, left_out: Ints) -> Floats:
        """A column of weights for each row of `variances`, fitted without that row's fold.

        Conjugate gradients solve all of them at once, which costs little more than solving one.
        """
        kept = self.folds.repeat(np.diff(self.offsets))[:, None] != left_out
        penalty = (1 / variances.T[self.groups]).astype(np.float32)
        squares = np.concatenate(((self.dense**2).sum(0), self.sparse.power(2).sum(0)))
        diagonal = squares[:, None] / 2 + penalty
        centring, transposed = Centring(self.offsets), self.sparse.T

        def back(errors: Floats) -> Floats:
            weighted = centring(errors) * kept
            return np.concatenate((self.dense.T @ weighted, transposed @ weighted))

        residual = back(self.targets[:, None])
        weights, direction = np.zeros_like(residual), residual / diagonal
        size = first = (residual * direction).sum(0)
        for _ in range(_ITERATIONS):
            if (size <= _TOLERANCE * first).all():
                break
            pushed = back(self.predict(direction)) + penalty * direction
            step = size / ((direction * pushed).sum(0) + 1e-30)
            weights += step * direction
            residual -= step * pushed
            scaled = residual / diagonal
            size, before = (residual * scaled).sum(0), size
            direction = scaled + size / (before + 1e-30) * direction
        return weights

    def errors(self, weights: Floats) -> Floats:
        """Each row's share of the centred squared error, for each column of weights."""
        errors = self.predict(weights) - self.targets[:, None]
        return errors * Centring(self.offsets)(errors)

    def cross_validate(self, variances: Floats) -> Floats:
        """The held-out error of each row of `variances`."""
        left_out = np.tile(np.arange(FOLDS), len(variances))
        errors = self.errors(self.solve(variances.repeat(FOLDS, axis=0), left_out))
        held = self.folds.repeat(np.diff(self.offsets))[:, None] == left_out
        totals: Floats = (errors * held).sum(0).reshape(-1, FOLDS).sum(1)
        return totals / len(errors)


class Centring:
    """Multiplies by C: takes n / (n + 1) of its context's mean from each of n rows."""

    def __init__(self, offsets: Ints) -> None:
        self._counts = np.diff(offsets)
        shares = (1 / (self._counts + 1)).astype(np.float32).repeat(self._counts)
        self._shares = csr_array((shares, np.arange(offsets[-1]), offsets))

    def __call__(self, errors: Floats) -> Floats:
        centred: Floats = errors - (self._shares @ errors).repeat(self._counts, axis=0)
        return centred


def choose_variances(
    regression: Regression, start: Sequence[float]
) -> Generator[None, None, Floats]:
    """Moves each group's variance up or down for as long as the held-out error clearly falls.

    A prior variance does not depend on the amount of data, so a part of a large log will do.
    """
    contexts = len(regression.folds)
    sample = regression.of_contexts(np.arange(0, contexts, 1 + contexts // _SEARCHED_CONTEXTS))
    best = np.array(start, np.float32)
    # A gain smaller than one label's share of the error is as likely to be chance.
    margin = 1 - 1 / len(sample.targets)
    for step in _STEPS:
        moved = best.copy()
        error = sample.cross_validate(best[None])[0]
        for group in np.unique(regression.groups):
            tried = np.tile(best, (2, 1))
            tried[:, group] *= (1 / step, step)
            errors = sample.cross_validate(tried)
            if errors.min() < error * margin:
                moved[group] = tried[errors.argmin(), group]
            yield
        if (moved == best).all() or sample.cross_validate(moved[None])[0] >= error:
            continue
        best = moved
    return best
