"""Intervals around an estimate: for one look, and for as many looks as anyone likes."""

import math
from typing import NamedTuple

ALPHA = 0.05
PLANNED_UNITS = 5_000

_EARLY = 0.0045
"""The share of α at which a single early look is tested: z = 3.69 for α = 0.05."""
_LEAST = 0.064
"""No look is tested at more than this share of α on Student's scale: z = 2.95 for α = 0.05."""


class Interval(NamedTuple):
    """None stands for what the data cannot tell."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        if self.value is None:
            return "unknown"
        bounds = "" if self.low is None else f" ({self.low:.3g} to {self.high:.3g})"
        return f"{self.value:.3g}{bounds}"


class Estimate(NamedTuple):
    value: float
    error: float = 0.0
    """The standard error. Zero: the data show no spread, so there is no interval."""
    freedom: float = 0.0
    size: float = 0.0
    """How many independent units are behind it."""

    def once(self, alpha: float = ALPHA) -> Interval:
        """Student's interval, which holds for a single look."""
        return self._around(student(alpha, self.freedom)) if self.error else Interval(self.value)

    def anytime(self, planned: int = PLANNED_UNITS, alpha: float = ALPHA) -> Interval:
        """One interval of a confidence sequence: all of them hold at once."""
        if not self.error:
            return Interval(self.value)
        return self._around(boundary(self.size, self.freedom, planned, alpha))

    def growth_needed(self, planned: int = PLANNED_UNITS) -> float | None:
        """By what factor the sample must grow to exclude zero, if the estimate stays put."""
        growth = 1.0
        while self.error and growth < 1e6:
            reach = boundary(self.size * growth, self.freedom * growth, planned, ALPHA)
            if reach * self.error < abs(self.value) * math.sqrt(growth):
                return growth
            growth *= 1.05
        return None

    def _around(self, errors: float) -> Interval:
        margin = errors * self.error
        return Interval(self.value, self.value - margin, self.value + margin)


def boundary(size: float, freedom: float, planned: int, alpha: float) -> float:
    """How many standard errors an estimate may stray, at any of its sizes n.

    Robbins' normal mixture, as in Waudby-Smith et al., "Time-uniform central limit theory":

        z(n) = √( (1 + 1/nρ²) · log((1 + nρ²) / α²) )

    with ρ chosen to make it least near the planned size. We depart from it twice. The mixture
    keeps most of α for samples many times that size, and is needlessly wide for small ones, so
    below the planned size it is capped; the total stays under α up to 100 times that size. And
    Student's law is its floor, for when a few units carry most of the weight.
    """
    spent = -2 * math.log(alpha)
    information = size * (spent + math.log1p(spent)) / planned
    errors = math.sqrt((1 + 1 / information) * (math.log1p(information) + spent))
    if size < planned:
        errors = min(errors, student(alpha * _EARLY, freedom))
    return max(errors, student(alpha * _LEAST, freedom))


def student(alpha: float, freedom: float) -> float:
    from scipy.special import stdtrit  # It loads slowly, and listing experiments may not need it.

    return -float(stdtrit(max(freedom, 0.25), alpha / 2))
