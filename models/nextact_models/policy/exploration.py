"""Thompson sampling with exact probabilities.

A candidate's chance is the share of a fixed set of draws that it wins, plus a floor. The service
then samples from these chances, so the probability that it logs is exactly the one that it used.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from nextact_models.dialogue.situation import Candidate
from nextact_models.text.arrays import Floats

DRAWS = 64
"""Each is used with both signs, so two candidates of equal value win equally often."""

FLOOR = 0.01
"""This much is spread evenly, which keeps evaluation possible and mistakes correctable."""

_TIE = 1e-5


@cache
def normal_draws(dimensions: int) -> Floats:
    """Sobol points of a standard Gaussian, a row for each dimension. They never change."""
    points = qmc.Sobol(dimensions, rng=0).random(DRAWS)
    draws = ndtri(points.T)
    scaled: Floats = (draws / np.sqrt((draws**2).mean(axis=1, keepdims=True))).astype(np.float32)
    return np.ascontiguousarray(scaled)


def spread(
    candidates: Sequence[Candidate],
    values: Sequence[float],
    cap: float,
    samples: Floats | None = None,
) -> list[float]:
    """The probability of sending each candidate. At most `cap` goes to other than the best.

    `samples` has a row for each candidate, and a column for each draw of their values. Without it
    the choice is greedy. Ties split evenly; duplicates count once, and split what they get.
    """
    indices = [index for index, each in enumerate(candidates) if each.eligible]
    indices.sort(key=values.__getitem__, reverse=True)
    ties = _ties(indices, values)
    chances = [0.0] * len(candidates)
    if samples is not None and cap > 0:
        rivals = [[each for each in tie if candidates[each].explore] for tie in ties[1:]]
        ties = [ties[0], *filter(None, rivals)]
        indices = [index for tie in ties for index in tie]
        wins = np.bincount(samples.take(indices, 0).argmax(0), minlength=len(indices)).tolist()
        for index, won in zip(indices, wins, strict=True):
            chances[index] = won * (1.0 - FLOOR) / samples.shape[1]
    else:
        ties, cap = ties[:1], 0.0

    shares = [_shares(candidates, tie) for tie in ties]
    floor = FLOOR / sum(distinct for distinct, _ in shares)
    masses = [
        sum(map(chances.__getitem__, tie)) + floor * distinct
        for tie, (distinct, _) in zip(ties, shares, strict=True)
    ]
    explored = sum(masses[1:])
    kept = cap / explored if explored > cap else 1.0
    masses = [1.0 - explored * kept, *(mass * kept for mass in masses[1:])]
    for tie, mass, (_, parts) in zip(ties, masses, shares, strict=True):
        for index, part in zip(tie, parts, strict=True):
            chances[index] = mass * part
    return chances


def _ties(descending: list[int], values: Sequence[float]) -> list[list[int]]:
    """Groups of equal value, best first. Equal rows of one product can differ in the last bit."""
    ties = [descending[:1]]
    for higher, lower in pairwise(descending):
        if values[higher] - values[lower] <= _TIE:
            ties[-1].append(lower)
        else:
            ties.append([lower])
    return ties


def _shares(candidates: Sequence[Candidate], tie: list[int]) -> tuple[int, Sequence[float]]:
    """How many distinct candidates tie, and each one's part of what they win."""
    if len(tie) == 1:
        return 1, (1.0,)
    identities = [(candidates[index].text, candidates[index].source) for index in tie]
    copies = Counter(identities)
    return len(copies), [1.0 / len(copies) / copies[each] for each in identities]
