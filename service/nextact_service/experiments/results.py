"""What an experiment's running sums say."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import Literal, NamedTuple

from msgspec import Struct

from nextact_models.evaluation.comparison import Trial, split_evidence
from nextact_models.evaluation.intervals import ALPHA, Interval
from nextact_models.evaluation.outcomes import Metric, Moments, Ratio, objective_metric
from nextact_storage.experiments import Experiment
from nextact_storage.log.head import Head

AlarmKind = Literal["traffic_split", "feedback_rate", "fallbacks", "no_traffic"]

_SPLIT_ALPHA = 0.001
_RATE_ALPHA = 0.01
_RATES = {
    "dialogues are rated": Ratio.of("rated", "dialogues"),
    "replies are labelled": Ratio.of("labelled", "turns"),
}
_FALLBACK_SHARE = 0.05
_ENOUGH_TO_ALARM = 20


class Tally(Struct):
    phases: dict[int, dict[str, Moments]] = {}
    """By the phase in which units were dealt their arm."""
    outside: int = 0


class Alarm(NamedTuple):
    kind: AlarmKind
    detail: str


class Standing(Struct, array_like=True):
    objective: Interval
    difference: Interval | None


class Point(Struct, array_like=True):
    """The results at one moment."""

    time: float
    dialogues: int
    arms: dict[str, Standing]


class Results:
    def __init__(self, experiment: Experiment, tally: Tally, head: Head) -> None:
        labels_only = head.labels_only(experiment.objective)
        self.experiment, self.tally, self.labels_only = experiment, tally, labels_only
        phases = list(tally.phases.values())
        self.pooled = {
            arm.name: Moments.pooled(each[arm.name] for each in phases if arm.name in each)
            for arm in experiment.arms
        }
        self.dialogues = sum(each.total.dialogues for each in self.pooled.values())
        self._trial = Trial(phases, experiment.planned_units)
        self.objective = objective_metric(experiment.objective, labels_only=labels_only)
        self._ended = objective_metric(experiment.objective, labels_only=labels_only, ended=True)
        self._contenders = [
            arm
            for arm, weight in experiment.weights.items()
            if weight or self.pooled[arm].units > 1
        ]

    def interval(self, arm: str, metric: Metric) -> Interval:
        estimate = self.pooled[arm].estimate(metric)
        return estimate.anytime(self.experiment.planned_units) if estimate else Interval()

    def point(self, now: float) -> Point:
        control = self.experiment.control
        arms = {
            arm: Standing(
                self.interval(arm, self.objective),
                None if arm == control else self._trial.interval(arm, control, self.objective),
            )
            for arm in self.pooled
        }
        return Point(now, self.dialogues, arms)

    @cached_property
    def leader(self) -> str | None:
        """The arm that beats every other, open dialogues included."""
        return self._trial.winner(self._contenders, self.objective)

    @cached_property
    def winner(self) -> str | None:
        """It must lead without the open dialogues too, or the quicker reward would win."""
        if self.leader is None or self.split_alarm:
            return None
        return (
            self.leader
            if self._trial.winner(self._contenders, self._ended) == self.leader
            else None
        )

    def harm(self, arm: str, margin: float) -> Interval | None:
        """The arm's difference from the control, if that is shown to be below −margin."""
        control, alpha = self.experiment.control, ALPHA / (len(self.pooled) - 1)
        for metric in (self.objective, self._ended):
            if not self._trial.beats(control, arm, metric, margin, alpha):
                return None
        return self._trial.interval(arm, control, self.objective, alpha)

    def dialogues_needed(self) -> int | None:
        """How many more it would take to find a winner, if the differences seen so far held."""
        if self.winner:
            return 0
        for arm in self._contenders:
            gaps = [self._trial.gap(arm, r, self.objective) for r in self._contenders if r != arm]
            ahead = [gap for gap in gaps if gap and gap.value > 0]
            if ahead and len(ahead) == len(gaps):
                growths = [gap.growth_needed(self.experiment.planned_units) for gap in ahead]
                if None not in growths:
                    return math.ceil(self.dialogues * (max(filter(None, growths)) - 1))
        return None

    @cached_property
    def split_alarm(self) -> Alarm | None:
        evidence, expected = 0.0, dict.fromkeys(self.pooled, 0.0)
        for phase in self.experiment.phases:
            dealt = self.tally.phases.get(phase.id, {})
            counts = [dealt[arm].units if arm in dealt else 0 for arm in phase.weights]
            evidence += split_evidence(counts, list(phase.weights.values()))
            for arm, weight in phase.weights.items():
                expected[arm] += sum(counts) * weight / sum(phase.weights.values())
        if evidence < -math.log(_SPLIT_ALPHA):
            return None
        arm = min(expected, key=lambda each: (self.pooled[each].units + 1) / (expected[each] + 1))
        got = f"{self.pooled[arm].units} {self.experiment.unit}s"
        detail = f"{arm} got {got} where about {expected[arm]:.0f} were due, which is not chance"
        return Alarm("traffic_split", detail)

    def alarms(self) -> Iterator[Alarm]:
        if self.split_alarm:
            yield self.split_alarm
        yield from self._rate_alarms()
        for arm, moments in self.pooled.items():
            total = moments.total
            if total.fallbacks >= max(_FALLBACK_SHARE * total.seen_turns, _ENOUGH_TO_ALARM):
                share = total.fallbacks / total.seen_turns
                yield Alarm("fallbacks", f"{share:.0%} of the turns of {arm} were not its policy's")
        empty = not any(moments.units for moments in self.pooled.values())
        if empty and self.tally.outside >= _ENOUGH_TO_ALARM:
            yield Alarm("no_traffic", "no select has had a user_id, so no arm gets any traffic")

    def _rate_alarms(self) -> Iterator[Alarm]:
        pairs = list(combinations(self.pooled, 2))
        for what, rate in _RATES.items():
            for pair in pairs:
                _, low, high = self._trial.interval(*pair, [rate], _RATE_ALPHA / len(pairs))
                if low is not None and high is not None and (low > 0 or high < 0):
                    one, two = (f"{self.pooled[arm].mean(rate):.0%} in {arm}" for arm in pair)
                    yield Alarm("feedback_rate", f"{what} at different rates: {one}, {two}")
                    break
