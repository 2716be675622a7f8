"""How the terms of a family are seen to differ, by counting what each kind of reply led to.

Gradient descent is slow to notice that an offer works after three of nine answers: the answer, the
reply and the output must all move at once, against a prior that holds the answers together. A
table of answers by outcomes shows it after a few tries of each. So each family, kind of reply and
outcome gets a test of whether its terms share one mean, and the differences that pass become
directions in which `Rows` lets the terms part cheaply.
"""

import numpy as np
from scipy.special import expit

from nextact_models.simulator.experience import Experience
from nextact_models.simulator.kinds import presence, reply_kinds
from nextact_models.text.arrays import Floats, Ints, owners_of

_MOST_TRIES = 2000
_SPREAD = 0.5
"""If terms differ, the variance of their means, as a share of the outcome's."""
_PRIOR_ODDS = -3.0
_LEAST_VARIANCE = 0.02
"""Without it, one sight of a rare outcome would prove a difference."""


def find_contrasts(experience: Experience, outcomes: Floats) -> Floats | None:
    """A row for each member of each family of states' columns, and a column for each test.

    `outcomes` has a row for each state, of numbers from 0 to 1, or NaN where they are unknown.
    """
    families = experience.families[0]
    if families is None or not families.nnz:
        return None
    acted = np.flatnonzero(experience.taken >= 0)
    sent = presence(experience.actions.sparse[experience.taken[acted]], reply_kinds(experience))
    places = np.full(experience.states.sparse.width, -1)
    places[families.indices] = np.arange(families.nnz)
    found = [np.zeros((families.nnz, 0), np.float32)]
    for tries in sent.T.tolil().rows:
        states = acted[tries[-_MOST_TRIES:]]
        # A dialogue that repeats a reply is still one witness.
        _, episodes, repeats = np.unique(
            experience.episodes[states], return_inverse=True, return_counts=True
        )
        weights = np.isfinite(outcomes[states]) / repeats[episodes, None]
        terms, seen = presence(experience.states.sparse[states], places).T, outcomes[states]
        moments = (terms @ (weights * np.nan_to_num(seen) ** power) for power in range(3))
        found.append(_differences(families.indptr, *moments))
    return np.hstack(found)


def _differences(offsets: Ints, counts: Floats, *sums: Floats) -> Floats:
    """Each term's mean less its family's, shrunk by the chance that the family's terms differ."""
    owners, starts = owners_of(offsets), offsets[:-1]
    total = np.add.reduceat(counts, starts) + 1e-9
    mean, square = (np.add.reduceat(each, starts) / total for each in sums)
    excess = sums[0] - counts * mean[owners]
    shrunk = _SPREAD * excess / (1 + _SPREAD * counts)
    fit = np.add.reduceat(excess * shrunk, starts) / (square - mean**2 + _LEAST_VARIANCE)
    freedom = 1 - 1 / np.diff(offsets)[:, None]
    price = freedom * np.add.reduceat(np.log1p(_SPREAD * counts), starts)
    differences: Floats = shrunk * np.sqrt(expit((fit - price) / 2 + _PRIOR_ODDS))[owners]
    return differences.astype(np.float32)
