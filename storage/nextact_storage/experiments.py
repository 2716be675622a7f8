"""Experiments: their arms and phases, and the arm that the log shows a unit to have had."""

from typing import Literal

from msgspec import Struct
from msgspec.json import decode
from sqlalchemy import Connection, insert, select, update

from nextact_models.dialogue.objective import Objective
from nextact_storage.log import events as log
from nextact_storage.log.head import revise
from nextact_storage.tables import dialogues, events, experiments, json_text

Unit = Literal["dialogue", "user"]

MAYBE_ROUTED = (events.c.kind == "turn") & events.c.body.contains('"phase":')
"""Spares decoding most turns that no experiment routed. A feature of that name passes too."""
_PAGE = 16


class Arm(Struct):
    name: str
    policy: str
    stopped: str | None = None
    """Why the guardrail stopped it. Its units then get the control, outside the experiment."""


class Phase(Struct, frozen=True):
    id: int
    """Unique across experiments. A routed turn carries it, and an imported one does not."""
    started_at: float
    weights: dict[str, float]


class Experiment(Struct, kw_only=True):
    name: str
    unit: Unit
    arms: list[Arm]
    control: str
    guardrail: float | None
    """By how much an arm may be worse than the control. None: by any amount."""
    planned_units: int
    objective: Objective
    incumbent: str | None
    """The policy that served before it, which those outside it still get. None: the default."""
    position: int
    """The end of the log when it started."""
    phases: list[Phase] = []
    announced: dict[str, float] | None = None
    """The weights of a phase that is about to start."""
    stopped_at: float | None = None
    reason: str | None = None
    serve: str | None = None

    @property
    def weights(self) -> dict[str, float]:
        return self.phases[-1].weights

    def policy_of(self, arm: str | None) -> str | None:
        return next((each.policy for each in self.arms if each.name == arm), None)

    def start_phase(self, connection: Connection, weights: dict[str, float], now: float) -> None:
        """The caller saves the experiment, in the same transaction."""
        self.phases.append(Phase(revise(connection), now, weights))
        self.announced = None


def add_experiment(connection: Connection, experiment: Experiment) -> None:
    row = {
        "name": experiment.name,
        "number": experiment.phases[0].id,
        "body": json_text(experiment),
    }
    connection.execute(insert(experiments).values(tally="{}", history="[]", **row))


def save_experiment(connection: Connection, experiment: Experiment) -> None:
    which = experiments.c.name == experiment.name
    connection.execute(update(experiments).where(which).values(body=json_text(experiment)))
    revise(connection)


def read_experiment(connection: Connection, name: str) -> Experiment | None:
    body = connection.scalar(select(experiments.c.body).filter_by(name=name))
    return decode(body, type=Experiment) if body else None


def read_experiments(connection: Connection, limit: int | None = None) -> list[Experiment]:
    """The newest first. Only that one can be running, and it alone decides who is served what."""
    query = select(experiments.c.body).order_by(experiments.c.number.desc()).limit(limit)
    return [decode(body, type=Experiment) for body in connection.scalars(query)]


def latest_experiment(connection: Connection) -> Experiment | None:
    return next(iter(read_experiments(connection, 1)), None)


def first_arm(connection: Connection, experiment: Experiment, unit_id: str) -> str | None:
    """The arm of the first turn of this dialogue or user that the experiment routed."""
    began = select(dialogues.c.position).where(dialogues.c.id == unit_id).scalar_subquery()
    owned = events.c.user_id == unit_id if experiment.unit == "user" else events.c.began == began
    query = select(events.c.position, events.c.body).where(owned, MAYBE_ROUTED)
    after = experiment.position
    while True:
        page = query.where(events.c.position > after).order_by(events.c.position).limit(_PAGE)
        found = connection.execute(page).all()
        for _, body in found:
            decided: log.Decided = log.decode("turn", body)
            arm = decided.experiment
            if arm and arm.name == experiment.name and decided.phase is not None:
                return arm.arm
        if len(found) < _PAGE:
            return None
        after = found[-1].position
