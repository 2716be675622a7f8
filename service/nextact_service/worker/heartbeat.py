"""Says that a worker is alive, from a thread of its own, since a learner's start may be long."""

import threading
import time
from contextlib import suppress

import structlog

from nextact_storage import processes
from nextact_storage.database import Database, Unavailable
from nextact_storage.processes import BEAT_SECONDS, Health, Process

_log = structlog.get_logger()
_LONGEST_ROUND_SECONDS = 120.0
"""A worker that is stuck for longer falls silent, so that another takes the lead."""


class Heartbeat:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.id = processes.new_id()
        self.leads = False
        self.problems: list[str] = []
        self.round_at = time.monotonic()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="heartbeat", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(BEAT_SECONDS)
        with self._database.write() as connection:
            processes.leave(connection, self.id)

    def _run(self) -> None:
        told = None
        while not self._closed.is_set():
            if time.monotonic() - self.round_at < _LONGEST_ROUND_SECONDS:
                with suppress(Unavailable, OSError):  # A full disk fails the log line too.
                    self.leads = self._beat()
                    if self.leads != told:
                        _log.info("this worker leads" if self.leads else "this worker stands by")
                    told = self.leads
            self._closed.wait(BEAT_SECONDS)

    def _beat(self) -> bool:
        with self._database.write() as connection:
            health = Health(problems=self.problems)
            return processes.beat(
                connection, Process(self.id, "worker", True, time.time(), 0, health)
            )
