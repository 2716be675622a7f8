"""Averages the head over simpler models of the feedback, by their evidence.

Where the source alone decides the label, a model that also reads the text is a hundred noisy
weights behind one that does not. So the served weights are a Bayesian average of nested models,
each of which holds one more group of weights at a fixed value. One filter gives them all, with the
held weights ordered first and P = LLᵀ:

    z = L⁻¹(held − θ)        model's mean = θ + L z, over the z that it holds
    log Bayes factor = log posterior − log prior, at the held values (Savage and Dickey)
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import softmax

from nextact_models.online.filters import Doubles
from nextact_models.online.relevance import Prior
from nextact_models.policy.slots import Kind

_DROPPED = (
    (Kind.TOPIC, Kind.TOPIC_PRODUCT),
    (Kind.CONTEXT, Kind.CONTEXT_PRODUCT),
    (Kind.CUE, Kind.LAYER, Kind.STYLE),
    (Kind.VALUE,),
)
CHANCES = np.array([0.1, 0.1, 0.76, 0.02, 0.02])
"""Of the full model, and then of dropping each further group, before any feedback."""

_GROUP_OF = np.full(len(Kind), len(_DROPPED))
for _group, _kinds in enumerate(_DROPPED):
    _GROUP_OF[list(_kinds)] = _group


class Average(NamedTuple):
    mean: Doubles
    root: Doubles
    """Times its own transpose, it is the covariance."""
    variances: Doubles
    """The prior variance of each kind, times the chance that the kind matters."""


def average(
    mean: Doubles, covariance: Doubles, prior: Prior, noise: float, distrust: float
) -> Average:
    """`distrust` is the weight that cancels the version's value. The others are held unchanged."""
    kinds = prior.kinds[: len(mean)]
    order = _GROUP_OF[kinds].argsort(kind="stable")
    groups = _GROUP_OF[kinds[order]]
    start, widths = prior.mean[order], prior.diagonal[order]
    held = np.where(kinds[order] == Kind.VALUE, distrust, start)
    root = cholesky(covariance[order][:, order], lower=True, check_finite=False)
    steps = solve_triangular(root, held - mean[order], lower=True, check_finite=False)

    squares = ((held - start) / noise) ** 2 / widths - (steps / noise) ** 2
    evidence = (squares + np.log(widths)) / 2 - np.log(root.diagonal())
    factors = np.bincount(groups, evidence, len(CHANCES))[:-1].cumsum()
    chances = softmax(np.log(CHANCES) + np.append(0.0, factors))
    free = chances.cumsum().clip(max=1.0)

    back = order.argsort()
    shift = root @ (steps * (1.0 - free[groups]))
    root *= np.sqrt(free[groups])
    return Average(mean + shift[back], root[back], prior.variances * free[_GROUP_OF])
