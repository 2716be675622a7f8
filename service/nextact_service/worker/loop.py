"""The worker's round. Any worker runs jobs; the one that leads also learns and keeps house."""

import signal
import threading
import time
from contextlib import suppress

import structlog

from nextact_service import children
from nextact_service.experiments.watching import Watcher
from nextact_service.logs.erasing import Retention
from nextact_service.settings import Settings
from nextact_service.training import schedule
from nextact_service.training.probation import Probation
from nextact_service.worker.heartbeat import Heartbeat
from nextact_service.worker.learning import Learning
from nextact_service.worker.running import Runner
from nextact_storage.bus import POLL_SECONDS
from nextact_storage.database import Database, Unavailable
from nextact_storage.log.appending import end_dialogues
from nextact_storage.log.head import Head, read_head
from nextact_storage.log.reading import idle_dialogues
from nextact_storage.policies import Policy, read_policies
from nextact_storage.processes import BEAT_SECONDS

_log = structlog.get_logger()
_CHORE_SECONDS = 0.1


class Worker:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._runner = Runner(database, settings)
        self._watcher = Watcher(database, settings.outcome_window_hours)
        self._probation = Probation(database, settings.outcome_window_hours)
        days = settings.retention_days
        self._retention = Retention(database, days) if days else None
        self._policies: dict[str, Policy] = {}
        self._learning: dict[str, Learning] = {}
        self._revision = -1
        self._chores_at = 0.0
        self.heartbeat = Heartbeat(database)

    def step(self, now: float) -> bool:
        """One round. True if there is more to do at once."""
        self.heartbeat.round_at, leads = time.monotonic(), self.heartbeat.leads
        with self._database.read() as connection:
            head = read_head(connection)
            if head.revision != self._revision:
                self._policies, self._revision = read_policies(connection), head.revision
        if now - self._chores_at >= _CHORE_SECONDS:
            self._chores_at = now
            if leads:
                self._keep_house(head, now)
            self._runner.step(now)
        behind = False
        # Learning comes last, so that a fault in it cannot stop erasures or guardrails.
        if leads:
            behind |= bool(self._retention and self._retention.step(now))
            behind |= self._watcher.step(head, now)
            self._probation.step(head, now)
        return self._learn(head, leads) or behind

    def close(self) -> None:
        with suppress(Unavailable):
            self._runner.close()
            for learning in self._learning.values():
                learning.save()
            self.heartbeat.close()

    def _learn(self, head: Head, leads: bool) -> bool:
        wanted = {name: p for name, p in self._policies.items() if p.online and leads}
        kept = {
            name: learning
            for name, learning in self._learning.items()
            if name in wanted and wanted[name].generation == learning.policy.generation
        }
        self._learning = kept
        # One start a round, since a start replays the log and the chores must go on.
        if starting := next((policy for name, policy in wanted.items() if name not in kept), None):
            kept[starting.name] = Learning(self._database, starting, self.heartbeat.id)
        behind = starting is not None
        for name, learning in list(kept.items()):
            try:
                behind |= learning.step(head)
            except Unavailable:
                raise
            except Exception:
                del kept[name]  # Its state is in doubt, so it resumes from its checkpoint.
                raise
        return behind

    def _keep_house(self, head: Head, now: float) -> None:
        idle_by = now - 60 * self._settings.idle_minutes
        with self._database.read() as connection:
            idle = idle_dialogues(connection, idle_by)
            due = schedule.ready(connection, head, now)
        if idle or due:
            with self._database.write() as connection:
                end_dialogues(connection, idle, idle_by, now)
                for policy in schedule.ready(connection, read_head(connection), now) if due else ():
                    schedule.retrain(connection, policy, now)


def work(settings: Settings) -> None:
    """Runs until SIGTERM."""
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    database = settings.connect()
    worker, listener = Worker(database, settings), database.bus.listen("log", "revision", "jobs")
    children.collect_rarely()
    failing = False
    try:
        while not stop.is_set():
            try:
                if not worker.step(time.time()):
                    listener.wait(POLL_SECONDS)  # Its timers need the next round even without news.
                failing, worker.heartbeat.problems = False, []
            except Unavailable as error:
                if not failing:
                    _log.error("the database is unavailable", cause=str(error))
                failing = True
                time.sleep(0.5)
            except Exception as error:
                _log.exception("the worker's round failed")
                worker.heartbeat.problems = [
                    f"a worker is failing with {type(error).__name__}; see its log"
                ]
                time.sleep(BEAT_SECONDS)
    finally:
        worker.close()
        database.close()
