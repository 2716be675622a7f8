"""Simulated A/A and A/B tests, looked at after every dialogue, beside GrowthBook's sequential test.

The peer pins old libraries that its tests do not use: `pip install --no-deps gbstats==0.8.0`.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from gbstats.frequentist.tests import SequentialConfig, SequentialTwoSidedTTest
from gbstats.models.statistics import RatioStatistic, SampleMeanStatistic
from numpy.typing import NDArray
from scipy.stats import binomtest

from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.objective import Objective
from nextact_models.dialogue.situation import Situation
from nextact_models.evaluation.comparison import Trial
from nextact_models.evaluation.outcomes import HEAVIEST, Moments, Outcome, objective_metric

Array = NDArray[np.float64]
_METRIC = objective_metric(Objective(), labels_only=False)
_CONFIG = SequentialConfig(difference_type="absolute")
_SCREEN = 2.9
"""Neither test names a winner below this many plain standard errors, so such looks are skipped."""
_WIDTHS_AT = (50, 200, 1_000, 5_000)


class Scenario(NamedTuple):
    name: str
    draw: Callable[[np.random.Generator, Array], Array]
    """Each dialogue's reward or rating, given its lift. NaN is no rating."""
    lift: float
    share: float = 0.5
    by_user: bool = False
    rated: bool = False


def _ratings(rng: np.random.Generator, lift: Array) -> Array:
    ratings = np.clip(rng.normal(3.4 + lift, 1.3).round(), 1, 5)
    return np.where(rng.random(len(lift)) < 0.5, ratings, np.nan)


def _chance(base: float) -> Callable[[np.random.Generator, Array], Array]:
    return lambda rng, lift: 1.0 * (rng.random(len(lift)) < base + lift)


SCENARIOS = (
    Scenario("success, 30%", _chance(0.3), 0.08),
    Scenario("success, 30%, large effect", _chance(0.3), 0.3),
    Scenario("ratings, half missing", _ratings, 0.35, rated=True),
    Scenario("rare rewards, 1%", _chance(0.01), 0.02),
    Scenario("rare rewards, 90/10 split", _chance(0.01), 0.05, share=0.1),
    Scenario("revenue, log-normal", lambda rng, up: rng.lognormal(up, 1.5).round(1), 0.5),
    Scenario("heavy users", _chance(0.5), 0.2, by_user=True),
)


@cache
def _outcome(value: float, rated: bool) -> Outcome:
    turn = Turn(decision_id="", situation=Situation((), ()), sent=0, reward=0 if rated else value)
    rating = value if rated and value else None
    return Outcome.of(Dialogue(id="", turns=[turn], rating=rating, ended=True), Objective())


class Run:
    """One test. Both sides see the same dialogues, in the same order."""

    def __init__(self, scenario: Scenario, lift: float, size: int, seed: int) -> None:
        rng, self.scenario = np.random.default_rng(seed), scenario
        self.units, moods = np.arange(size), np.zeros(size)
        if scenario.by_user:
            # The busiest of 1,000 users has about a fifth of the dialogues, and a mood of its own.
            activity = rng.pareto(1.1, 1_000) + 0.1
            self.units = rng.choice(1_000, size, p=activity / activity.sum())
            moods = rng.uniform(-0.3, 0.3, 1_000)[self.units]
        self.arms = (rng.random(max(size, 1_000)) < scenario.share)[self.units].astype(int)
        drawn = scenario.draw(rng, lift * self.arms + moods)
        self.values, self._counts = np.nan_to_num(drawn), 1.0 * np.isfinite(drawn)
        self._sums = self._running_sums(np.inf)
        self._trial = Trial([{"a": Moments.of(), "b": Moments.of()}])
        self._by_unit: dict[int, Outcome] = {}
        self._read = 0

    def first_winners(self) -> tuple[float, float]:
        """After how many dialogues ours names a winner, and the peer."""
        weighted = self._running_sums(HEAVIEST) if self.scenario.by_user else self._sums
        return _first(self.ours, weighted), _first(self.peer, self._sums)

    def ours(self, look: int) -> tuple[float, float] | None:
        """Looks must come in order."""
        for step in range(self._read, look + 1):
            moments, unit = self._trial.phases[0]["ab"[self.arms[step]]], self.units[step]
            outcome = _outcome(float(self.values[step]), self.scenario.rated)
            if was := self._by_unit.get(unit):
                moments.add(was, -1)
                outcome = was.plus(outcome)
            moments.add(outcome)
            self._by_unit[unit] = outcome
        self._read = look + 1
        _, low, high = self._trial.interval("b", "a", _METRIC)
        scale = 2 if self.scenario.rated else 1
        return None if low is None or high is None else (scale * low, scale * high)

    def peer(self, look: int) -> tuple[float, float] | None:
        statistics = []
        for units, top, bottom, tops, bottoms, cross in self._sums[:, :, look].tolist():
            above = SampleMeanStatistic(int(units), top, tops)
            below = SampleMeanStatistic(int(units), bottom, bottoms)
            ratio = RatioStatistic(int(units), above, below, cross)
            statistics.append(ratio if self.scenario.by_user else above)
        if any(each.variance <= 0 or each.mean == 0 for each in statistics):
            return None  # Its own `compute_result` gives no interval here.
        low, high = SequentialTwoSidedTTest(*statistics, _CONFIG).confidence_interval
        return low, high

    def _running_sums(self, heaviest: float) -> Array:
        """By arm and look: units, and the sums of their values and counts and of the products."""

        def terms(top: Array, bottom: Array) -> Array:
            weight = np.minimum(1, heaviest / np.maximum(bottom, 1))
            top, bottom = weight * top, weight * bottom
            return np.array([bottom > 0, top, bottom, top**2, bottom**2, top * bottom])

        top, bottom = self._before(self.values), self._before(self._counts)
        steps = terms(top + self.values, bottom + self._counts) - terms(top, bottom)
        return np.stack([np.cumsum(steps * (self.arms == arm), axis=1) for arm in (0, 1)])

    def _before(self, values: Array) -> Array:
        """The sum of each dialogue's unit, over its earlier dialogues."""
        order = np.argsort(self.units, kind="stable")
        running = np.cumsum(values[order]) - values[order]
        before = np.empty_like(values)
        before[order] = running - running[np.searchsorted(self.units[order], self.units[order])]
        return before


def _first(test: Callable[[int], tuple[float, float] | None], sums: Array) -> float:
    _, top, bottom, tops, bottoms, cross = sums.transpose(1, 0, 2)
    with np.errstate(all="ignore"):
        mean = top / bottom
        variance = ((tops - 2 * mean * cross + mean**2 * bottoms) / bottom**2).sum(axis=0)
        looks = np.flatnonzero((mean[1] - mean[0]) ** 2 > _SCREEN**2 * variance)
    for look in looks.tolist():
        if (interval := test(look)) and (interval[0] > 0 or interval[1] < 0):
            return look + 1
    return np.inf


def _winners(scenario: Scenario, lift: float, size: int, seeds: range) -> Array:
    runs = (Run(scenario, lift, size, seed) for seed in seeds)
    return np.array([run.first_winners() for run in runs]).T


def _width_ratios(scenario: Scenario, seeds: range) -> Iterator[str]:
    runs = [Run(scenario, 0.0, max(_WIDTHS_AT), seed) for seed in seeds]
    for size in _WIDTHS_AT:
        pairs = [(run.ours(size - 1), run.peer(size - 1)) for run in runs]
        ratios = [np.ptp(ours) / np.ptp(peer) for ours, peer in pairs if ours and peer]
        yield f"{np.median(ratios):.2f}" if ratios else "none"


def _share(hits: NDArray[np.bool_]) -> str:
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci()
    return f"{hits.mean():.1%} ({low:.1%} to {high:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000)
    parser.add_argument("--dialogues", type=int, default=5_000)
    parser.add_argument("--seed", type=int, default=100_000)
    arguments = parser.parse_args()
    seeds, size = range(arguments.seed, arguments.seed + arguments.runs), arguments.dialogues
    print(
        "| data | false winners | gbstats | median dialogues to a true winner | gbstats |", end=""
    )
    print(f" later than gbstats | width / gbstats at {_WIDTHS_AT} |\n{'|---' * 7}|")
    for scenario in SCENARIOS:
        false = np.isfinite(_winners(scenario, 0.0, size, seeds))
        ours, peer = _winners(scenario, scenario.lift, size, seeds[::10])
        cells = [*map(_share, false), f"{np.median(ours):.0f}", f"{np.median(peer):.0f}"]
        cells += [f"{np.mean(ours > peer):.0%}", ", ".join(_width_ratios(scenario, seeds[::100]))]
        print(f"| {scenario.name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
