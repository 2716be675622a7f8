"""Ridge regression on labels, with a penalty for each group of features chosen by cross-validation.

    minimise  (y − Xw)ᵀ C (y − Xw)  +  Σ over groups g of |w_g|² / v_g

C centres errors within a context. It is the inverse covariance of labels that share an unknown
offset as large as their noise: how easy the context was, and how kind its labeller.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array

from nextact_models.text.arrays import Bags, Floats, Ints, select_runs

FOLDS = 4

_ITERATIONS = 60
_TOLERANCE = 1e-5
_STEPS = (6.0, 6.0, 3.0)
_SAMPLED_LABELS = 12_000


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

    def sample(self) -> Regression:
        """Evenly spaced contexts, few enough to fit many times.

        A prior variance does not depend on the amount of data, so it can be chosen on these.
        """
        contexts = np.arange(0, len(self.folds), 1 + len(self.targets) // _SAMPLED_LABELS)
        rows, offsets = select_runs(self.offsets, contexts)
        parts = self.dense[rows], self.sparse[rows], self.targets[rows]
        return Regression(*parts, offsets, self.folds[contexts], self.groups)

    def predict(self, weights: Floats) -> Floats:
        split = self.dense.shape[1]
        predicted: Floats = self.dense @ weights[:split] + _times(self.sparse, weights[split:])
        return predicted

    def refine(self, variances: Floats, left_out: Ints) -> Iterator[Floats]:
        """A column of weights for each row of `variances`, fitted without that row's fold.

        Conjugate gradients solve all of them at once, which costs little more than solving one.
        Each step's weights are yielded.
        """
        kept = self.folds.repeat(np.diff(self.offsets))[:, None] != left_out
        penalty = np.ascontiguousarray(1 / variances.T[self.groups], np.float32)
        squares = np.concatenate(((self.dense**2).sum(0), self.sparse.power(2).sum(0)))
        diagonal = squares[:, None] / 2 + penalty
        centring, transposed = Centring(self.offsets), self.sparse.T.tocsr()

        def back(errors: Floats) -> Floats:
            weighted = centring(errors) * kept
            return np.concatenate((self.dense.T @ weighted, _times(transposed, weighted)))

        def dots(first: Floats, second: Floats) -> Floats:
            products: Floats = np.einsum("ij,ij->j", first, second)
            return products

        residual = back(self.targets[:, None])
        weights, direction = np.zeros_like(residual), residual / diagonal
        size = first = dots(residual, direction)
        for _ in range(_ITERATIONS):
            pushed = back(self.predict(direction)) + penalty * direction
            step = size / (dots(direction, pushed) + 1e-30)
            weights += step * direction
            yield weights
            residual -= step * pushed
            scaled = residual / diagonal
            size, before = dots(residual, scaled), size
            if (size <= _TOLERANCE * first).all():
                return
            direction = scaled + size / (before + 1e-30) * direction

    def errors(self, weights: Floats) -> Floats:
        """Each row's share of the centred squared error, for each column of weights."""
        errors = self.predict(weights) - self.targets[:, None]
        return errors * Centring(self.offsets)(errors)

    def held_out_errors(self, variances: Floats) -> Floats:
        """For each row of `variances`, its mean error, with each fold left out in turn."""
        left_out = np.tile(np.arange(FOLDS), len(variances))
        *_, weights = self.refine(variances.repeat(FOLDS, axis=0), left_out)
        fold = self.folds.repeat(np.diff(self.offsets))
        totals = (self.errors(weights) * (fold[:, None] == left_out)).sum(0)
        means: Floats = totals.reshape(-1, FOLDS).sum(1) / len(fold)
        return means

    def misses(self, variances: Floats) -> Floats:
        """How far above each target is a fit that never saw the first fold."""
        *_, weights = self.refine(variances[None], np.array([0]))
        return self.predict(weights)[:, 0] - self.targets

    def first_fold_errors(self, misses: Floats) -> Floats:
        """The centred squared error on each context of the first fold."""
        squares = misses * Centring(self.offsets)(misses[:, None])[:, 0]
        errors: Floats = np.add.reduceat(squares, self.offsets[:-1])[self.folds == 0]
        return errors


def _times(sparse: csr_array, dense: Floats) -> Floats:
    """Several times faster than SciPy's own product."""
    bags = Bags(sparse.indices, sparse.data, sparse.indptr, sparse.shape[1])
    product: Floats = bags.times(torch.from_numpy(dense)).numpy()
    return product


class Centring:
    """Multiplies by C: takes n / (n + 1) of its context's mean from each of n rows."""

    def __init__(self, offsets: Ints) -> None:
        self._counts = np.diff(offsets)
        shares = (1 / (self._counts + 1)).astype(np.float32).repeat(self._counts)
        self._shares = csr_array((shares, np.arange(offsets[-1]), offsets))

    def __call__(self, errors: Floats) -> Floats:
        centred: Floats = errors - _times(self._shares, errors).repeat(self._counts, axis=0)
        return centred


def choose_variances(
    regression: Regression, start: Floats, highest: Floats
) -> Generator[None, None, Floats]:
    """Moves each group's variance up or down for as long as the held-out error clearly falls."""
    best = start
    groups = np.eye(len(best), dtype=np.float32)
    # A gain smaller than one label's share of the error is as likely to be chance.
    margin = 1 - 1 / len(regression.targets)
    for step in _STEPS:
        tried = np.vstack((best, best / step**groups, best * step**groups)).clip(max=highest)
        errors = regression.held_out_errors(tried)
        yield
        lower, higher = errors[1:].reshape(2, -1)
        better = np.minimum(lower, higher) < errors[0] * margin
        if not better.any():
            break
        together = np.minimum(best * step ** (better * np.sign(lower - higher)), highest)
        agreed = regression.held_out_errors(together[None])[0] < errors.min()
        best = together if agreed else tried[errors.argmin()]
    return best
