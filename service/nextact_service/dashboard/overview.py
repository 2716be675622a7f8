"""Traffic, outcomes and sources over time, from a sample of the log."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Literal

from pydantic import BaseModel, Field

from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.objective import Objective
from nextact_models.evaluation.outcomes import mean_objective
from nextact_storage.database import Database
from nextact_storage.log.sampling import sample_ledgers
from nextact_storage.policies import DEFAULT, read_policies

Window = Literal["hour", "day", "week", "all"]

SAMPLED_EVENTS = 4_000
_HOUR, _DAY = 3_600, 86_400
_WINDOWS = {"hour": _HOUR, "day": _DAY, "week": 7 * _DAY}
_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1_800, _HOUR, 3 * _HOUR, 6 * _HOUR, 12 * _HOUR)
_TRAFFIC_STEPS = 48
_DIALOGUES_A_POINT = 30
_MOST_POLICIES = 5
_MOST_SOURCES = 15


class Line(BaseModel):
    name: str
    values: list[float | None]


class Timeline(BaseModel):
    step: int = Field(description="In seconds.")
    times: list[float] = Field(description="The middle of each step, in seconds since the epoch.")
    lines: list[Line]


class Source(BaseModel):
    name: str | None
    offered: float = Field(description="The share of turns in which it had a candidate.")
    sent: float = Field(description="The share of turns in which its candidate was sent.")
    label: float | None = Field(description="The mean label of its candidates.")


class Overview(BaseModel):
    one_in: int = Field(description="Above 1, all is estimated from one dialogue in this many.")
    dialogues: int
    turns: int
    measure: Literal["objective", "label"] = Field(description="`label` if there is no outcome.")
    objective: float | None = Field(description="The default policy's objective, per dialogue.")
    rating: float | None
    label: float | None = Field(description="The mean label of the replies that were sent.")
    traffic: Timeline
    outcome: Timeline = Field(description="The measure, for each of the busiest policies.")
    sources: list[Source]


def read_overview(database: Database, window: Window, now: float) -> Overview:
    since = None if window == "all" else now - _WINDOWS[window]
    with database.read() as connection:
        objective = read_policies(connection)[DEFAULT].objective
        ledgers, one_in = sample_ledgers(connection, SAMPLED_EVENTS, since)
    dialogues = [ledger.dialogue() for ledger in ledgers if ledger.turns]
    dialogues = [each for each in dialogues if since is None or _time(each.turns[0]) >= since]
    turns = [turn for dialogue in dialogues for turn in dialogue.turns]
    measure = _Measure(objective, dialogues)
    return Overview(
        one_in=one_in,
        dialogues=one_in * len(dialogues),
        turns=one_in * len(turns),
        measure="label" if measure.labels_only else "objective",
        objective=None if measure.labels_only else measure.of(dialogues),
        rating=_mean(dialogue.rating for dialogue in dialogues),
        label=_mean_label(dialogues),
        traffic=_traffic(turns, one_in),
        outcome=_outcome(dialogues, measure),
        sources=_sources(turns),
    )


class _Measure:
    """What a group of dialogues achieved. Which terms count is settled once, for all groups."""

    def __init__(self, objective: Objective, dialogues: Sequence[Dialogue]) -> None:
        self._objective = objective
        self.labels_only = not any(map(objective.has_outcome, dialogues))
        self._rated = bool(objective.rating) and any(each.rating for each in dialogues)

    def of(self, dialogues: Sequence[Dialogue]) -> float | None:
        if self.labels_only:
            return _mean_label(dialogues)
        if self._rated and not any(each.rating for each in dialogues):
            return None
        return mean_objective(dialogues, self._objective).value


class _Axis:
    """At most about `most` steps of a round length, which cover the times."""

    def __init__(self, times: Sequence[float], most: int) -> None:
        first, last = min(times, default=0.0), max(times, default=0.0)
        shortest = (last - first) / most
        days = _DAY * math.ceil(shortest / _DAY)
        self._step = next((step for step in _STEPS if step >= shortest), days)
        self.steps = range(self.step_of(first), self.step_of(last) + bool(times))

    def step_of(self, time: float) -> int:
        return int(time // self._step)

    def timeline(self, lines: list[Line]) -> Timeline:
        middles = [(step + 0.5) * self._step for step in self.steps]
        return Timeline(step=self._step, times=middles, lines=lines)


def _traffic(turns: Sequence[Turn], one_in: int) -> Timeline:
    times = [_time(turn) for turn in turns]
    axis = _Axis(times, _TRAFFIC_STEPS)
    counts = Counter(map(axis.step_of, times))
    return axis.timeline([Line(name="turns", values=[one_in * counts[s] for s in axis.steps])])


def _outcome(dialogues: Sequence[Dialogue], measure: _Measure) -> Timeline:
    """A dialogue counts at the time, and for the policy, of its first turn."""
    firsts = [dialogue.turns[0] for dialogue in dialogues]
    names = [turn.policy.name if turn.policy else "(imported)" for turn in firsts]
    points = min(max(len(dialogues) // _DIALOGUES_A_POINT, 6), 24)
    axis = _Axis([_time(turn) for turn in firsts], points)
    groups: dict[tuple[str, int], list[Dialogue]] = defaultdict(list)
    for dialogue, name, first in zip(dialogues, names, firsts, strict=True):
        groups[name, axis.step_of(_time(first))].append(dialogue)
    busiest = sorted(name for name, _ in Counter(names).most_common(_MOST_POLICIES))
    return axis.timeline(
        [
            Line(name=name, values=[measure.of(groups[name, step]) for step in axis.steps])
            for name in busiest
        ]
    )


def _sources(turns: Sequence[Turn]) -> list[Source]:
    offered: Counter[str | None] = Counter()
    sent: Counter[str | None] = Counter()
    labels: dict[str | None, list[float]] = defaultdict(list)
    for turn in turns:
        sources = [candidate.source for candidate in turn.situation.candidates]
        offered.update(set(sources))
        if turn.sent is not None:
            sent[sources[turn.sent]] += 1
        for index, label in turn.labels.items():
            labels[sources[index]].append(label)
    ranked = sorted(offered, key=lambda name: (-sent[name], -offered[name], name or ""))
    return [
        Source(
            name=name,
            offered=offered[name] / len(turns),
            sent=sent[name] / len(turns),
            label=_mean(labels[name]),
        )
        for name in ranked[:_MOST_SOURCES]
    ]


def _mean_label(dialogues: Iterable[Dialogue]) -> float | None:
    turns = (turn for dialogue in dialogues for turn in dialogue.turns)
    return _mean(turn.labels.get(turn.sent) for turn in turns if turn.sent is not None)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _time(turn: Turn) -> float:
    return turn.time or 0.0
