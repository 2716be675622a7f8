"""The head's prior, whose width is learned for each kind of feature.

Whether the source, the wording or the situation decides the feedback differs from bot to bot, and
features that decide nothing only add noise and exploration. So each kind's variance is fitted to
the evidence, by MacKay's (1992) fixed point:

    v ← (Σ θ² / R + a) / (Σ (1 − P / v) + a)

The sums run over the kind's weights, and a is how many weights the first guess, v = 1, is worth.

Temporal differences amplify noise, which this takes for evidence. A wider prior amplifies it more,
until the filter diverges. So once lessons lean on their successors, a prior only narrows.
"""

from typing import Self

import numpy as np
from msgspec import Struct

from nextact_models.online.filters import Doubles
from nextact_models.policy.slots import Kind
from nextact_models.text.arrays import Ints

_GUESS_WEIGHT = 1.0
_NARROWEST, _WIDEST = 0.01, 20.0
_FIRST_REFIT, _REFIT_GROWTH = 32, 1.4


class Prior(Struct):
    """Variances are in units of the noise's variance."""

    kinds: Ints
    mean: Doubles
    variances: Doubles
    """One for each kind."""
    due: int = _FIRST_REFIT

    @classmethod
    def start(cls, kinds: Ints, mean: Doubles | None = None) -> Self:
        return cls(kinds, np.zeros(len(kinds)) if mean is None else mean.copy(), np.ones(len(Kind)))

    @property
    def diagonal(self) -> Doubles:
        return self.variances[self.kinds]

    def follow(self, kinds: Ints, kept: Ints | None) -> Ints:
        """Keeps some weights and takes on new ones, whose places it returns."""
        if kept is not None:
            added = (0, len(kinds) - len(kept))
            self.kinds, self.mean = np.pad(self.kinds[kept], added), np.pad(self.mean[kept], added)
        new = np.flatnonzero(kinds != self.kinds)
        self.kinds = kinds
        return new

    def is_due(self, lessons: int) -> bool:
        """A refit costs as much as a hundred updates, so refits grow further apart."""
        return lessons >= self.due

    def refit(self, mean: Doubles, variances: Doubles, noise: float, *, widens: bool) -> Doubles:
        """Takes the posterior's mean and diagonal. Returns the change in the prior's precision."""
        before = self.diagonal
        squares = np.bincount(self.kinds, ((mean - self.mean) / noise) ** 2, len(Kind))
        determined = np.bincount(self.kinds, 1.0 - variances / before, len(Kind))
        fitted = (squares + _GUESS_WEIGHT) / (determined + _GUESS_WEIGHT)
        self.variances = fitted.clip(_NARROWEST, _WIDEST if widens else 1.0)
        self.variances[Kind.FIXED] = 1.0
        self.due = int(self.due * _REFIT_GROWTH)
        return 1.0 / self.diagonal - 1.0 / before
