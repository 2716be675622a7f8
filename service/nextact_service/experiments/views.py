"""An experiment as callers see it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from nextact_models.evaluation import intervals
from nextact_models.evaluation.outcomes import METRICS
from nextact_service.experiments.requests import Guardrail, find
from nextact_service.experiments.results import AlarmKind, Point, Results
from nextact_service.experiments.tallying import catch_up, read_results
from nextact_service.logs.exporting import moment
from nextact_storage.database import Database
from nextact_storage.experiments import Arm, Phase, Unit, read_experiments


class Interval(BaseModel):
    """At 95%. Null stands for what the data cannot tell."""

    value: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, interval: intervals.Interval) -> Interval:
        return cls(value=interval.value, low=interval.low, high=interval.high)

    def __str__(self) -> str:
        return str(intervals.Interval(self.value, self.low, self.high))


class ArmView(BaseModel):
    name: str
    policy: str
    weight: float
    stopped: str | None = Field(description="Why the guardrail stopped it.")
    units: int
    dialogues: int
    turns: int
    counted: int = Field(description="Dialogues past the outcome window. All below is about them.")
    open: int
    rated: int
    labelled: int
    metrics: dict[str, Interval] = Field(description=f"objective, {', '.join(METRICS)}")
    difference: Interval | None = Field(description="Its objective less the control's.")


class PhaseView(BaseModel):
    started_at: datetime
    weights: dict[str, float]
    units: dict[str, int]


class AlarmView(BaseModel):
    kind: AlarmKind
    detail: str


class StandingView(BaseModel):
    objective: Interval
    difference: Interval | None


class PointView(BaseModel):
    time: datetime
    dialogues: int
    arms: dict[str, StandingView]


class ExperimentView(BaseModel):
    name: str
    status: Literal["running", "stopped"]
    unit: Unit
    control: str
    guardrail: Guardrail | None
    planned_units: int
    serve: str | None
    created_at: datetime
    stopped_at: datetime | None
    reason: str | None = Field(description="Why it stopped.")
    basis: Literal["outcomes", "labels"] = Field(
        description="`labels` while the whole log has no reward and no rating."
    )
    winner: str | None
    summary: str
    dialogues_needed: int | None = Field(description="How many more, if the differences hold.")
    outside: int = Field(description="Selects that stayed outside for lack of a `user_id`.")
    alarms: list[AlarmView]
    arms: list[ArmView]
    phases: list[PhaseView]
    history: list[PointView]


class ExperimentList(BaseModel):
    experiments: list[ExperimentView]


def read(database: Database, name: str, window_hours: float, now: float) -> ExperimentView:
    with database.read() as connection:
        experiment = find(connection, name)
    catch_up(database, window_hours, now)
    with database.read() as connection:
        return _view(*read_results(connection, experiment), now)


def latest(database: Database, limit: int, window_hours: float, now: float) -> ExperimentList:
    catch_up(database, window_hours, now)
    with database.read() as connection:
        found = [read_results(connection, each) for each in read_experiments(connection, limit)]
    return ExperimentList(experiments=[_view(*each, now) for each in found])


def _view(results: Results, history: list[Point], now: float) -> ExperimentView:
    experiment, needed = results.experiment, results.dialogues_needed()
    stopped_at, margin = experiment.stopped_at, experiment.guardrail
    earlier = [each for each in history if each.dialogues != results.dialogues]
    time = max([stopped_at or now, *(each.time for each in earlier)])
    points = [_point(each) for each in (*earlier, results.point(time))]
    return ExperimentView(
        name=experiment.name,
        status="running" if stopped_at is None else "stopped",
        unit=experiment.unit,
        control=experiment.control,
        guardrail=None if margin is None else Guardrail(margin=margin),
        planned_units=experiment.planned_units,
        serve=experiment.serve,
        created_at=moment(experiment.phases[0].started_at),
        stopped_at=None if stopped_at is None else moment(stopped_at),
        reason=experiment.reason,
        basis="labels" if results.labels_only else "outcomes",
        winner=results.winner,
        summary=_summary(results, needed),
        dialogues_needed=needed,
        outside=results.tally.outside,
        alarms=[AlarmView(kind=kind, detail=detail) for kind, detail in results.alarms()],
        arms=[_arm(results, arm, points[-1].arms[arm.name]) for arm in experiment.arms],
        phases=[_phase(results, phase) for phase in experiment.phases],
        history=points,
    )


def _arm(results: Results, arm: Arm, standing: StandingView) -> ArmView:
    moments = results.pooled[arm.name]
    total = moments.total
    others = {name: Interval.of(results.interval(arm.name, each)) for name, each in METRICS.items()}
    return ArmView(
        name=arm.name,
        policy=arm.policy,
        weight=results.experiment.weights[arm.name],
        stopped=arm.stopped,
        units=moments.units,
        dialogues=total.seen,
        turns=total.seen_turns,
        counted=total.dialogues,
        open=total.dialogues - total.ended,
        rated=total.rated,
        labelled=total.labelled,
        metrics={"objective": standing.objective, **others},
        difference=standing.difference,
    )


def _phase(results: Results, phase: Phase) -> PhaseView:
    dealt = results.tally.phases.get(phase.id, {})
    units = {arm: dealt[arm].units if arm in dealt else 0 for arm in phase.weights}
    return PhaseView(started_at=moment(phase.started_at), weights=phase.weights, units=units)


def _point(point: Point) -> PointView:
    arms = {
        name: StandingView(
            objective=Interval.of(each.objective),
            difference=None if each.difference is None else Interval.of(each.difference),
        )
        for name, each in point.arms.items()
    }
    return PointView(time=moment(point.time), dialogues=point.dialogues, arms=arms)


def _summary(results: Results, needed: int | None) -> str:
    if results.winner:
        return f"{results.winner} is better than every other arm."
    if results.split_alarm:
        return "The traffic split is wrong, so no winner can be trusted."
    if results.leader:
        return f"{results.leader} leads, but too many dialogues are still open."
    if not results.dialogues:
        young = any(each.units for each in results.pooled.values())
        return "Every dialogue is still in its outcome window." if young else "No dialogues yet."
    if needed is None or results.experiment.stopped_at is not None:
        return "No arm is shown to be better."
    return f"No winner yet; about {needed:,} more dialogues would tell, if the differences hold."
