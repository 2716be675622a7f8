"""Means with 95% intervals, as every benchmark reports them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


class Estimate(NamedTuple):
    mean: float
    margin: float

    def __format__(self, spec: str) -> str:
        margin = "" if np.isnan(self.margin) else f" ± {self.margin:{spec}}"
        return f"{self.mean:{spec}}{margin}"


def estimate(runs: ArrayLike) -> Estimate:
    """Student's interval, from independent runs. One run gives no margin."""
    values = np.asarray(runs, np.float64)
    if len(values) < 2:
        return Estimate(float(values.mean()), float("nan"))
    return Estimate(float(values.mean()), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))
