"""Starting, ramping and stopping experiments."""

import time
from typing import Any, Literal

from pydantic import ConfigDict, Field
from sqlalchemy import Connection

from nextact_models.evaluation.intervals import PLANNED_UNITS
from nextact_service.errors import Conflict, Invalid, NotFound
from nextact_service.input.fields import Amount, Id, Strict, Text
from nextact_service.policies import Reference, Weight, check_policy
from nextact_service.serving.propagation import wait_until_served
from nextact_storage import experiments as store
from nextact_storage.database import Database
from nextact_storage.experiments import Arm, Experiment, Unit
from nextact_storage.log.head import read_head
from nextact_storage.policies import DEFAULT, read_policies
from nextact_storage.tallies import open_cursor

_MOST_ARMS = 100

_EXAMPLE: dict[str, Any] = {
    "name": "x",
    "unit": "dialogue",
    "arms": [{"policy": "default", "weight": 1}, {"policy": "first", "weight": 1}],
}


class ArmRequest(Strict):
    policy: Reference = Field(description="A name, or `name@version` for a frozen arm.")
    weight: Weight = 1.0
    name: Id | None = Field(None, description="Left out, it is the policy.")


class Guardrail(Strict):
    margin: Amount = Field(0.0, ge=0, description="How much worse than the control is tolerated.")


class ExperimentRequest(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    name: Id
    unit: Unit = "dialogue"
    arms: list[ArmRequest] = Field(min_length=2, max_length=_MOST_ARMS)
    control: Id | None = Field(None, description="Left out, it is the first arm.")
    guardrail: Guardrail | bool | None = Field(
        None, description="Stops an arm once it is shown to be worse than the control."
    )
    planned_units: int = Field(
        PLANNED_UNITS, ge=100, le=10**9, description="Intervals are tightest near this size."
    )


class ArmChange(Strict):
    name: Id | None = None
    policy: Reference | None = None
    weight: Weight


class ExperimentChange(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"weights": {"default": 3}}]})

    weights: dict[Text, Weight] = Field({}, description="By arm. The others keep theirs.")
    arms: list[ArmChange] = Field([], description="The same, in the form that started it.")
    status: Literal["running", "stopped"] | None = None
    serve: Id | None = Field(None, description="Gets all the traffic. Null: the default policy.")


def find(connection: Connection, name: str) -> Experiment:
    experiment = store.read_experiment(connection, name)
    if experiment is None:
        raise NotFound(f"name: there is no experiment named {name!r}")
    return experiment


def start(database: Database, request: ExperimentRequest, now: float) -> None:
    arms = [Arm(each.name or each.policy, each.policy) for each in request.arms]
    weights = {arm.name: each.weight for arm, each in zip(arms, request.arms, strict=True)}
    if len(weights) < len(arms):
        raise Invalid.fields({"arms": "two have the same name; give each a `name` of its own"})
    _check_traffic("arms", weights)
    guardrail = Guardrail() if request.guardrail is True else request.guardrail
    with database.write() as connection:
        for number, arm in enumerate(arms):
            check_policy(connection, f"arms[{number}].policy", arm.policy)
        if store.read_experiment(connection, request.name):
            raise Conflict(f"name: there is already an experiment named {request.name!r}")
        last = store.latest_experiment(connection)
        if last and last.stopped_at is None:
            raise Conflict(f"the experiment {last.name!r} is running; stop it first")
        experiment = Experiment(
            name=request.name,
            unit=request.unit,
            arms=arms,
            control=request.control or arms[0].name,
            guardrail=guardrail.margin if guardrail else None,
            planned_units=request.planned_units,
            objective=read_policies(connection)[DEFAULT].objective,
            incumbent=last.policy_of(last.serve) if last else None,
            position=read_head(connection).position,
        )
        _check_arm(experiment, "control", experiment.control)
        experiment.start_phase(connection, weights, now)
        store.add_experiment(connection, experiment)
        open_cursor(connection, experiment.position)
    wait_until_served(database)


def change(database: Database, name: str, changes: ExperimentChange) -> None:
    serves = "serve" in changes.model_fields_set
    ramps = bool(changes.weights or changes.arms)
    with database.write() as connection:
        experiment = find(connection, name)
        stopped = experiment.stopped_at is not None
        if stopped and (ramps or changes.status == "running"):
            raise Conflict(f"the experiment {name!r} has stopped; start a new one")
        if ramps and changes.status == "stopped":
            raise Invalid.fields({"status": "an experiment that stops cannot take new weights"})
        if serves and (stopped or changes.status == "stopped"):
            _serve(connection, experiment, changes.serve)
        elif changes.serve is not None:
            raise Invalid.fields({"serve": 'needs "status": "stopped"'})
        if changes.status == "stopped" and not stopped:
            experiment.stopped_at, experiment.reason = time.time(), "stopped by hand"
        weights = _reweighted(experiment, changes) if ramps else experiment.weights
        experiment.announced = None if weights == experiment.weights else weights
        store.save_experiment(connection, experiment)
    wait_until_served(database)
    if experiment.announced:
        _start_announced(database, name, weights)


def _start_announced(database: Database, name: str, weights: dict[str, float]) -> None:
    """Every process now looks up the units that the new weights move, so none changes arm."""
    with database.write() as connection:
        experiment = find(connection, name)
        if experiment.announced != weights:
            raise Conflict(f"the experiment {name!r} was changed meanwhile; try again")
        experiment.start_phase(connection, weights, time.time())
        store.save_experiment(connection, experiment)
    wait_until_served(database)


def _serve(connection: Connection, experiment: Experiment, arm: str | None) -> None:
    if arm is not None:
        _check_arm(experiment, "serve", arm)
    last = store.latest_experiment(connection)
    if last and last.name != experiment.name:
        raise Conflict(f"serve: the later experiment {last.name!r} decides what is served")
    experiment.serve = arm


def _reweighted(experiment: Experiment, changes: ExperimentChange) -> dict[str, float]:
    given = {f"weights.{arm}": (arm, weight) for arm, weight in changes.weights.items()}
    for number, each in enumerate(changes.arms):
        field = f"arms[{number}]"
        given[field] = (each.name or each.policy or "", each.weight)
        if each.name and each.policy and experiment.policy_of(each.name) not in (None, each.policy):
            raise Invalid.fields({f"{field}.policy": "cannot change; start a new experiment"})
    halted = {arm.name for arm in experiment.arms if arm.stopped}
    for field, (arm, weight) in given.items():
        _check_arm(experiment, field, arm)
        if weight and arm in halted:
            raise Conflict(f"{field}: the guardrail has stopped this arm")
    weights = experiment.weights | dict(given.values())
    _check_traffic("weights" if changes.weights else "arms", weights)
    return weights


def _check_arm(experiment: Experiment, field: str, arm: str) -> None:
    if arm not in (names := [each.name for each in experiment.arms]):
        raise Invalid.fields({field: f"must name one of the arms: {', '.join(names)}"})


def _check_traffic(field: str, weights: dict[str, float]) -> None:
    if not any(weights.values()):
        raise Invalid.fields({field: "at least one arm needs a weight above 0"})
