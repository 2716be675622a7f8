"""Exploration's fixed draws. They ship as a file, so that no release of SciPy can change them."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from nextact_models.policy.exploration import DRAWS, DRAWS_FILE
from nextact_models.policy.head import CAPACITY

_UNSEEN = 1024
"""Rows past the head's weights, for the features that have none."""


def build() -> None:
    draws = ndtri(qmc.Sobol(CAPACITY + _UNSEEN, rng=0).random(DRAWS).T)
    scaled = draws / np.sqrt((draws**2).mean(axis=1, keepdims=True))
    np.save(DRAWS_FILE, np.ascontiguousarray(scaled, np.float32))
