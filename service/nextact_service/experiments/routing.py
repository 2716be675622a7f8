"""Which arm a select belongs to.

A unit's id hashes to a point on a line that the weights divide among the arms, so all processes
agree without a word. Where a change of weights has moved a stretch of the line to another arm,
the log says whether a unit there was dealt an arm before.
"""

from bisect import bisect
from collections.abc import Mapping
from hashlib import blake2b
from itertools import accumulate
from typing import NamedTuple

from sqlalchemy import Connection

from nextact_models.dialogue.history import ArmRef
from nextact_storage.database import Database
from nextact_storage.experiments import Experiment, first_arm, latest_experiment

_LINE = 1 << 48
_REMEMBERED = 100_000


class Route(NamedTuple):
    policy: str | None = None
    """A name or `name@version`. None is the default policy."""
    arm: ArmRef | None = None
    phase: int | None = None
    """Logged with the turn. Without an arm, it marks a select that lacked its `user_id`."""


class _Plan:
    """A running experiment, laid out for the hot path."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.by_user = experiment.unit == "user"
        phase = experiment.phases[-1].id
        self.outside = Route(experiment.incumbent, None, phase)
        self.routes = {
            arm.name: Route(experiment.policy_of(experiment.control))
            if arm.stopped
            else Route(arm.policy, ArmRef(experiment.name, arm.name), phase)
            for arm in experiment.arms
        }
        # Announced weights count too: another process may already be dealing by them.
        announced = [experiment.announced] if experiment.announced else []
        every = [*announced, *(phase.weights for phase in experiment.phases)]
        lines = [(list(weights), _ends(weights)) for weights in every]
        self._ends = sorted({end for _, ends in lines for end in ends})
        self._stretches = []
        for end in self._ends:
            arms = [names[bisect(ends, end - 1)] for names, ends in lines]
            self._stretches.append((self.routes[arms[-1]], len(set(arms)) == 1))
        self._salted = blake2b(f"{experiment.name}\n".encode(), digest_size=6, person=b"arm")

    def deal(self, unit_id: str) -> tuple[Route, bool]:
        """The route of a new unit, and whether every phase would have given the same."""
        digest = self._salted.copy()
        digest.update(unit_id.encode())
        return self._stretches[bisect(self._ends, int.from_bytes(digest.digest()))]


class Router:
    """Asked about each select that names no policy."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._experiment: Experiment | None = None
        self._plan: _Plan | Route = Route()
        self._arms: dict[tuple[str, str], str] = {}
        self.policies: list[str] = []
        """Those that it may route to. They are kept loaded."""

    def refresh(self, connection: Connection) -> None:
        """Called off the event loop, whenever the head's revision has moved."""
        experiment = latest_experiment(connection)
        if experiment is None or experiment == self._experiment:
            return
        self._experiment = experiment
        if experiment.stopped_at is None:
            self._plan = plan = _Plan(experiment)
            routes = [plan.outside, *plan.routes.values()]
        else:
            self._plan = served = Route(experiment.policy_of(experiment.serve))
            routes = [served]
        self.policies = sorted({route.policy for route in routes if route.policy})

    def find(self, dialogue_id: str, user_id: str | None) -> Route | None:
        """Never blocks. None if only the database can tell."""
        route, sure = self._route(self._plan, dialogue_id, user_id)
        return route if sure else None

    def load(self, dialogue_id: str, user_id: str | None) -> Route:
        """Like `find`, but may go to the database, and raise `Unavailable`."""
        plan = self._plan
        route, sure = self._route(plan, dialogue_id, user_id)
        if sure or isinstance(plan, Route):
            return route
        unit_id = user_id if plan.by_user and user_id else dialogue_id
        with self._database.read() as connection:
            arm = first_arm(connection, plan.experiment, unit_id)
        if arm is None:
            return route
        if len(self._arms) >= _REMEMBERED:
            self._arms = {}
        self._arms[plan.experiment.name, unit_id] = arm
        return plan.routes[arm]

    def guess(self, dialogue_id: str, user_id: str | None) -> Route:
        """The route when `load` failed or took too long. Never blocks."""
        return self._route(self._plan, dialogue_id, user_id)[0]

    def _route(
        self, plan: _Plan | Route, dialogue_id: str, user_id: str | None
    ) -> tuple[Route, bool]:
        if isinstance(plan, Route):
            return plan, True
        unit_id = user_id if plan.by_user else dialogue_id
        if unit_id is None:
            return plan.outside, True
        route, sure = plan.deal(unit_id)
        arm = None if sure else self._arms.get((plan.experiment.name, unit_id))
        return (route, sure) if arm is None else (plan.routes[arm], True)


def _ends(weights: Mapping[str, float]) -> list[int]:
    """Where each arm's stretch of the line ends."""
    totals = list(accumulate(weights.values()))
    return [round(total / totals[-1] * _LINE) for total in totals]
