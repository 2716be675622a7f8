"""The thread that commits. Whatever queued up during one commit shares the next."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from queue import Empty, SimpleQueue

import structlog

from nextact_service import metrics
from nextact_storage.database import Database, Line, Unavailable
from nextact_storage.log.appending import Decision, Receipt, Write, append

_log = structlog.get_logger()
_QUEUE_BYTES = 64 << 20
_WRITES_A_COMMIT = 512
_BYTES_A_COMMIT = 4 << 20
_RETRY_SECONDS = 0.2
_IDLE_SECONDS = 1.0


@dataclass(slots=True)
class Parcel:
    writes: Sequence[Write]
    size: int
    """Of the requests behind it, in bytes."""
    done: Callable[[Sequence[Receipt]], None]
    """Called on the writer's thread. A receipt of None means that nothing was confirmed."""
    expires: float | None = None
    """Feedback is not retried once its caller has been told to retry. Decisions are."""


class LogWriter:
    """One thread submits. Each counter has one thread that changes it, so none needs a lock."""

    def __init__(self, database: Database) -> None:
        self._line = Line(database)
        self._parcels: SimpleQueue[Parcel | None] = SimpleQueue()
        self._bytes_in = self._bytes_out = self._writes_in = self._writes_out = 0
        self.failing = False
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    @property
    def queued(self) -> int:
        return -self._writes_out + self._writes_in  # In this order, it is never negative.

    def submit(self, parcel: Parcel) -> bool:
        """False if the queue is full."""
        if self._bytes_in - self._bytes_out > _QUEUE_BYTES:
            return False
        self._bytes_in += parcel.size
        self._writes_in += len(parcel.writes)
        self._parcels.put(parcel)
        return True

    def close(self, seconds: float) -> None:
        """Commits what is queued, if the database allows it in time."""
        self._parcels.put(None)
        self._thread.join(seconds)
        if self.queued:
            _log.error("stopped with writes that the database never took", writes=self.queued)

    def _run(self) -> None:
        with closing(self._line):
            while parcels := self._take():
                waiting = parcels
                while waiting := self._commit(waiting):
                    time.sleep(_RETRY_SECONDS)
                for parcel in parcels:
                    self._bytes_out += parcel.size
                    self._writes_out += len(parcel.writes)
                del parcel, parcels  # Else the next select would wait while they are freed.
                try:
                    self._line.tend()
                except Exception as error:  # The next commit fails too, if it matters.
                    _log.warning("the database's upkeep failed", cause=type(error).__name__)

    def _take(self) -> list[Parcel]:
        """Waits for the first. None are left once it is closed."""
        taken: list[Parcel] = []
        count = size = 0
        while parcel := self._next():
            taken.append(parcel)
            count, size = count + len(parcel.writes), size + parcel.size
            if self._parcels.empty() or count >= _WRITES_A_COMMIT or size >= _BYTES_A_COMMIT:
                return taken
        self._parcels.put(None)
        return taken

    def _next(self) -> Parcel | None:
        try:
            return self._parcels.get(timeout=_IDLE_SECONDS)
        except Empty:
            self._line.close()  # A server may drop an idle connection. The pool's are kept in use.
            return self._parcels.get()

    def _commit(self, parcels: list[Parcel]) -> list[Parcel]:
        """Returns the parcels that must be tried again."""
        now = time.monotonic()
        parcels = [parcel for parcel in parcels if parcel.expires is None or parcel.expires > now]
        writes = [write for parcel in parcels for write in parcel.writes]
        try:
            receipts = self._append(writes)
        except Unavailable as error:
            if not self.failing:
                _log.error("the database is unavailable", cause=str(error))
            self.failing = True
            for write in writes:
                if isinstance(write, Decision):
                    write.may_exist = True  # A commit whose answer was lost may still have landed.
            for parcel in parcels:
                parcel.done([None] * len(parcel.writes))
            return [parcel for parcel in parcels if parcel.expires is None]
        if self.failing and writes:
            _log.info("the database is back")
            self.failing = False
        start = 0
        for parcel in parcels:
            parcel.done(receipts[start : start + len(parcel.writes)])
            start += len(parcel.writes)
        if writes:
            metrics.COMMITS.observe(time.monotonic() - now)
        return []

    def _append(self, writes: list[Write]) -> list[Receipt]:
        if not writes:
            return []
        try:
            return self._line.write(lambda connection: append(connection, writes, time.time()))
        except Unavailable:
            raise
        except Exception:
            if len(writes) > 1:  # One write that cannot be stored must not harm the others.
                return [receipt for write in writes for receipt in self._append([write])]
            _log.exception("a write cannot be stored")
            return [None]
