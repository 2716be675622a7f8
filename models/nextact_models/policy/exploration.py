"""Thompson sampling with exact probabilities.

A candidate's chance is the share of a fixed set of draws that it wins, plus a floor. The service
then samples from these chances, so the probability that it logs is exactly the one that it used.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from nextact_models.dialogue.situation import Candidate
from nextact_models.text.arrays import Doubles, Floats, Ints
from nextact_models.text.compiled import compiled, inlined

DRAWS = 64
"""Each is used with both signs, so two candidates of equal value win equally often."""
DRAWS_FILE = Path(__file__).parent / "files" / "draws.npy"

FLOOR = 0.01
"""This much is spread evenly, which keeps evaluation possible and mistakes correctable."""

_TIE = 1e-5
_BARRED, _UNEXPLORED, _OPEN = range(3)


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
    drawn = np.zeros((0, 0), np.float32) if samples is None else samples
    scores = np.array(values, np.float64), float(cap), drawn, np.array(hopes or (), np.float64)
    chances: list[float] = chances_of(
        np.array(standings_of(candidates), np.int64), *scores
    ).tolist()
    return chances


def standings_of(candidates: Sequence[Candidate]) -> list[int]:
    """Two numbers for each: the index of the first that is the same, and when it may be sent."""
    firsts: dict[tuple[str | None, str | None], int] = {}
    standings: list[int] = []
    for index, each in enumerate(candidates):
        standing = (_OPEN if each.explore else _UNEXPLORED) if each.eligible else _BARRED
        standings += firsts.setdefault((each.text, each.source), index), standing
    return standings


@compiled
def chances_of(
    standings: Ints, values: Doubles, cap: float, samples: Floats, hopes: Doubles
) -> Doubles:
    """`spread`, for compiled functions. What is not given is empty."""
    originals, explores = standings[::2], len(samples) > 0 and cap > 0
    ranked, best = _rank(standings[1::2], values, explores)
    wins = _wins(samples, ranked, samples.shape[1] if explores else 0)
    parts, distinct = _share_ties(ranked, values, originals, wins)
    if explores and len(hopes):
        _add_tries(ranked, hopes, parts, distinct, wins)
    kept = explored = 0.0
    for at in range(len(ranked)):
        wins[at] += FLOOR * parts[at] / distinct
        kept, explored = (kept + wins[at], explored) if at < best else (kept, explored + wins[at])
    chances = np.zeros(len(values))
    for at in range(len(ranked)):
        capped = (1.0 - cap) / kept if at < best else cap / explored
        chances[ranked[at]] = wins[at] * (capped if explored > cap else 1.0)
    return chances


@inlined
def _rank(standings: Ints, values: Doubles, explores: bool) -> tuple[Ints, int]:
    """The candidates that may be sent, from the best down, and how many tie for the best."""
    ranked, count, best = np.empty(len(values), np.int64), 0, 0
    ascending = values.argsort(kind="mergesort")
    for index in ascending[::-1]:
        if standings[index] == _BARRED:
            continue
        leads = best == 0 or values[ranked[best - 1]] - values[index] <= _TIE
        if leads or (explores and standings[index] == _OPEN):
            ranked[count] = index
            count, best = count + 1, best + leads
    return ranked[:count], best


@inlined
def _wins(samples: Floats, ranked: Ints, draws: int) -> Doubles:
    """Each one's share of the draws, less the floor. Without draws, the first has it all."""
    wins = np.zeros(len(ranked))
    if len(ranked) and not draws:
        wins[0] = 1.0 - FLOOR
    for draw in range(draws if len(ranked) else 0):
        winner, highest = 0, samples[ranked[0], draw]
        for at in range(1, len(ranked)):
            if samples[ranked[at], draw] > highest:
                winner, highest = at, samples[ranked[at], draw]
        wins[winner] += (1.0 - FLOOR) / draws
    return wins


@inlined
def _share_ties(
    ranked: Ints, values: Doubles, originals: Ints, wins: Doubles
) -> tuple[Doubles, int]:
    """Evens out the wins of each run of equal value. Equal rows can differ in the last bit.

    Returns what part of a distinct candidate each one is, and how many distinct ones there are.
    """
    parts, copies = np.empty(len(ranked)), np.zeros(len(values), np.int64)
    start = total = distinct = 0
    won = 0.0
    for at in range(len(ranked)):
        copies[originals[ranked[at]]] += 1
        won, distinct = won + wins[at], distinct + (copies[originals[ranked[at]]] == 1)
        if at + 1 < len(ranked) and values[ranked[at]] - values[ranked[at + 1]] <= _TIE:
            continue
        for tied in range(start, at + 1):
            parts[tied] = 1.0 / copies[originals[ranked[tied]]]
            wins[tied] = won / distinct * parts[tied]
        for tied in range(start, at + 1):
            copies[originals[ranked[tied]]] = 0
        start, total, distinct, won = at + 1, total + distinct, 0, 0.0
    return parts, total


@inlined
def _add_tries(ranked: Ints, hopes: Doubles, parts: Doubles, distinct: int, wins: Doubles) -> None:
    highest, tries, rest = -np.inf, np.empty(len(ranked)), 1.0
    for index in ranked:
        highest = max(highest, hopes[index])
    for at in range(len(ranked)):
        tries[at] = parts[at] / distinct / (1.0 + (highest - hopes[ranked[at]]))
        rest -= tries[at]
    for at in range(len(ranked)):
        wins[at] = max(rest, 0.0) * wins[at] + (1.0 - FLOOR) * tries[at]
