"""Families of terms: the wordings of one reply, and the answers to one question.

Each use of a term has a context, which is taken to be Gaussian around a mean of the term's own.
Two families merge for as long as one shared mean explains their contexts better than two do, by
the marginal likelihood. Terms that meet in one text never merge, since they are no alternatives.

    the user's terms    by what brought them: the state and the reply before
    the bot's terms     by where they were sent, and what came of them

Wordings of one reply also take turns, where different replies are offered side by side.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from nextact_models.abstraction.contexts import OPENING, Contexts, components, whiten
from nextact_models.simulator.experience import Experience
from nextact_models.text.arrays import Floats, Ints

_FEWEST_TRANSITIONS = 30
_MOST_TERMS = 600
_FEWEST_USES_OF_A_PART = 20
_WHOLE, _COVERED = 0.9, 0.8
_LEAST_LOG_ODDS = 5.0
_CHANCE_MEETINGS = 0.5

Doubles = NDArray[np.float64]


class _Prior(NamedTuple):
    spreads: tuple[float, ...]
    """What the variance of a family's mean context may be, along each axis."""
    avoidance: float
    """The most log odds that terms gain by never meeting, where chance would have had them meet."""


_ANSWERS = _Prior((0.3,), 0.0)
_WORDINGS = _Prior((0.0, 0.03, 0.3), 40.0)
"""A reply that is sent anywhere and seldom works has almost the mean context, in every wording."""


def find_families(experience: Experience, terms: Ints, rng: np.random.Generator) -> Ints:
    """Each term's family, or −1. `terms` are their columns in actions, and as a state's news."""
    families = np.full(len(terms), -1)
    if len(experience.continued) < _FEWEST_TRANSITIONS or not len(terms):
        return families
    contexts, openings = Contexts.of(experience, 0.0, rng), experience.starts
    said = experience.states.sparse.to_scipy()[:, terms]
    heard = said[np.concatenate((contexts.targets, openings))]
    causes = block_diag(contexts.causes, np.full((len(openings), 1), OPENING, np.float32))
    theirs = _merge(heard, causes - causes.mean(axis=0), heard, _ANSWERS)

    acted = np.flatnonzero(experience.taken >= 0)
    offered = experience.actions.sparse.to_scipy()[:, terms]
    following = experience.successors[acted, None]
    ending = np.hstack((following < 0, np.nan_to_num(experience.earned[acted, None])))
    kinds = csr_array((np.ones(len(terms), np.float32), (np.arange(len(terms)), theirs)))
    answers = components(said[following[:, 0]] @ kinds, rng) * (following >= 0)
    before = components(experience.states[acted].to_scipy(), rng)
    rows = np.arange(offered.shape[0])
    offers = csr_array((np.ones(len(rows), np.float32), rows, experience.offsets)) @ offered
    effects = whiten(np.hstack((before, answers, ending)))
    ours = _merge(offered[experience.taken[acted]], effects, offers, _WORDINGS)

    merged = np.where(offered.sum(axis=0) > 0, ours, theirs)
    several = np.bincount(merged)[merged] > 1
    families[several] = np.unique(merged[several], return_inverse=True)[1]
    return families


def _merge(uses: csr_array, contexts: Floats, company: csr_array, prior: _Prior) -> Ints:
    """Names each term's family by one of its terms. Those that share a row of `company` differ."""
    kept, names = _leading(uses), np.arange(uses.shape[1])
    present, meeting = ((each[:, kept] > 0).astype(np.float64) for each in (uses, company))
    sums, counts = present.T @ contexts, present.sum(axis=0)
    barred, seen = (meeting.T @ meeting).toarray() > 0, meeting.sum(axis=0)

    def odds_of(rows: Ints) -> Doubles:
        missed = (_CHANCE_MEETINGS * seen[rows, None] * seen / meeting.shape[0]).clip(
            max=prior.avoidance
        )
        return np.where(barred[rows], -np.inf, _log_odds(sums, counts, rows, prior) + missed)

    odds = odds_of(np.arange(len(kept)))
    while odds.max(initial=0) > _LEAST_LOG_ODDS:
        one, other = divmod(int(odds.argmax()), len(odds))
        names[names == kept[other]] = kept[one]
        sums[one] += sums[other]
        counts[one] += counts[other]
        seen[one] += seen[other]
        barred[one] = barred[:, one] = barred[one] | barred[other]
        barred[other] = barred[:, other] = True
        odds[one] = odds[:, one] = odds_of(np.array([one]))[0]
        odds[other] = odds[:, other] = -np.inf
    return names


def _leading(uses: csr_array) -> Ints:
    """The terms that can stand for a text: clauses, and common words that no clause stands for."""
    whole = uses.max(axis=0).toarray() > _WHOLE
    present = (uses > 0).astype(np.float32)
    counts, clauses = present.sum(axis=0), present[:, whole]
    holds = (clauses.T @ present).toarray() >= counts[whole, None]
    covered = (clauses @ csr_array(holds.astype(np.float32)) > 0).sum(axis=0) > _COVERED * counts
    leading = np.flatnonzero(whole | ~covered & (counts >= _FEWEST_USES_OF_A_PART))
    return leading[np.argsort(-counts[leading], kind="stable")[:_MOST_TERMS]]


def _log_odds(sums: Doubles, counts: Doubles, rows: Ints, prior: _Prior) -> Doubles:
    """That each of `rows` is one family with each other. Apart, either may also be mere noise."""

    def evidence(squares: Doubles, uses: Doubles) -> Doubles:
        each = [
            (spread * squares / (1 + spread * uses) - sums.shape[1] * np.log1p(spread * uses)) / 2
            for spread in prior.spreads
        ]
        gained: Doubles = np.max(each, axis=0)
        return gained

    squares = np.vecdot(sums, sums)
    apart = evidence(squares, counts).clip(0)
    joined = squares[rows, None] + squares + 2 * sums[rows] @ sums.T
    odds: Doubles = evidence(joined, counts[rows, None] + counts) - apart[rows, None] - apart
    return odds
