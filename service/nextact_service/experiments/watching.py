"""The worker's part: keeps the sums fresh, and stops an arm that does harm."""

import structlog

from nextact_models.evaluation.intervals import Interval
from nextact_service.experiments import tallying
from nextact_service.experiments.requests import find
from nextact_storage.database import Database
from nextact_storage.experiments import latest_experiment, save_experiment
from nextact_storage.log.head import Head

_log = structlog.get_logger()
_PAUSE_SECONDS = 0.25


class Watcher:
    def __init__(self, database: Database, window_hours: float) -> None:
        self._database, self._window_hours = database, window_hours
        self._due = 0.0

    def step(self, head: Head, now: float) -> bool:
        """Called in each round of the worker that leads. True if there is more to do at once."""
        if now < self._due:
            return False
        behind = tallying.step(self._database, self._window_hours, now, head.position)
        self._due = now if behind else now + _PAUSE_SECONDS
        self._guard(now)
        return behind

    def _guard(self, now: float) -> None:
        with self._database.read() as connection:
            experiment = latest_experiment(connection)
            if not experiment or experiment.stopped_at is not None or experiment.guardrail is None:
                return
            results, _ = tallying.read_results(connection, experiment)
        for arm in experiment.arms:
            watched = arm.name != experiment.control and not arm.stopped
            if watched and (harm := results.harm(arm.name, experiment.guardrail)):
                self._halt(experiment.name, arm.name, harm, now)

    def _halt(self, name: str, harmful: str, harm: Interval, now: float) -> None:
        with self._database.write() as connection:
            experiment = find(connection, name)
            if experiment.stopped_at is not None:
                return
            control = experiment.control
            reason = f"the guardrail stopped {harmful}: its objective less {control}'s is {harm}"
            next(arm for arm in experiment.arms if arm.name == harmful).stopped = reason
            # Its share goes to the control, so that no other arm is exposed to more users.
            weights = experiment.weights
            moved = {control: weights[control] + weights[harmful], harmful: 0.0}
            experiment.start_phase(connection, weights | moved, now)
            if all(arm.stopped or arm.name == control for arm in experiment.arms):
                experiment.stopped_at, experiment.reason, experiment.serve = now, reason, control
            save_experiment(connection, experiment)
        _log.warning(reason, experiment=name)
