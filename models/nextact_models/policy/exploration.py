"""Thompson sampling with exact probabilities.

A candidate's chance is the share of a fixed set of draws that it wins, plus a floor. The service
then samples from these chances, so the probability that it logs is exactly the one that it used.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nextact_models.dialogue.situation import Candidate
from nextact_models.text.arrays import Floats, Ints
from nextact_models.text.compiled import compiled

DRAWS = 64
"""Each is used with both signs, so two candidates of equal value win equally often."""
DRAWS_FILE = Path(__file__).parent / "files" / "draws.npy"

FLOOR = 0.01
"""This much is spread evenly, which keeps evaluation possible and mistakes correctable."""

_TIE = 1e-5


@cache
def normal_draws() -> Floats:
    """Sobol points of a standard Gaussian, a row for each dimension. `recipes.draws` makes them."""
    draws: Floats = np.load(DRAWS_FILE)
    return draws


def spread(
    candidates: Sequence[Candidate],
    values: Sequence[float],
    cap: float,
    samples: Floats | None = None,
    hopes: Sequence[float] | None = None,
) -> list[float]:
    """The probability of sending each candidate. At most `cap` goes to other than the best.

    `samples` has a row for each candidate, and a column for each draw of their values. Without it
    the choice is greedy. Ties split evenly; duplicates count once, and split what they get.

    `hopes` are values in latitudes. With them, each of K candidates first gets 1 / K (1 + gap), by
    its gap to the highest (inverse gap weighting: Abe and Long, 1999). The draws share the rest.
    """
    ranked = [index for index, each in enumerate(candidates) if each.eligible]
    ranked.sort(key=values.__getitem__, reverse=True)
    best = 1
    while best < len(ranked) and values[ranked[best - 1]] - values[ranked[best]] <= _TIE:
        best += 1
    if samples is None or cap <= 0:
        ranked, hopes = ranked[:best], None
        wins = [1.0 - FLOOR] + [0.0] * (best - 1)
    else:
        ranked[best:] = [index for index in ranked[best:] if candidates[index].explore]
        shares = np.zeros(len(ranked))
        _count_wins(samples, np.array(ranked), shares)
        wins = shares.tolist()

    floors = [1.0] * len(ranked)
    for tie in _ties(ranked, values):
        identities = [(candidates[index].text, candidates[index].source) for index in ranked[tie]]
        copies = Counter(identities)
        floors[tie] = [1.0 / copies[each] for each in identities]
        won = sum(wins[tie]) / len(copies)
        wins[tie] = [won * part for part in floors[tie]]

    if hopes:
        highest, even = max(hopes[index] for index in ranked), 1.0 / sum(floors)
        tries = [
            even * part / (1.0 + highest - hopes[index])
            for index, part in zip(ranked, floors, strict=True)
        ]
        rest = max(1.0 - sum(tries), 0.0)
        wins = [rest * won + (1.0 - FLOOR) * tried for won, tried in zip(wins, tries, strict=True)]

    floor = FLOOR / sum(floors)
    masses = [won + floor * part for won, part in zip(wins, floors, strict=True)]
    explored = sum(masses[best:])
    if explored > cap:
        raised = (1.0 - cap) / sum(masses[:best])
        masses = [
            mass * (raised if at < best else cap / explored) for at, mass in enumerate(masses)
        ]
    chances = [0.0] * len(candidates)
    for index, mass in zip(ranked, masses, strict=True):
        chances[index] = mass
    return chances


@compiled
def _count_wins(samples: Floats, rows: Ints, shares: NDArray[np.float64]) -> None:
    for draw in range(samples.shape[1]):
        winner, highest = 0, samples[rows[0], draw]
        for at in range(1, len(rows)):
            if samples[rows[at], draw] > highest:
                winner, highest = at, samples[rows[at], draw]
        shares[winner] += (1.0 - FLOOR) / samples.shape[1]


def _ties(ranked: Sequence[int], values: Sequence[float]) -> list[slice]:
    """The runs of two or more of equal value. Equal rows can differ in the last bit."""
    ties: list[slice] = []
    for at, (higher, lower) in enumerate(pairwise(ranked)):
        if values[higher] - values[lower] <= _TIE:
            start = ties.pop().start if ties and ties[-1].stop == at + 1 else at
            ties.append(slice(start, at + 2))
    return ties
