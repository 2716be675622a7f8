"""The thread that commits. Whatever queued up during one commit shares the next."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import structlog

from nextact_service import metrics
from nextact_storage.database import Database, Unavailable
from nextact_storage.log.appending import Decision, Receipt, Write, append

_log = structlog.get_logger()
_QUEUE_BYTES = 64 << 20
_WRITES_A_COMMIT = 512
_BYTES_A_COMMIT = 4 << 20
_RETRY_SECONDS = 0.2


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
    def __init__(self, database: Database) -> None:
        self._database = database
        self._parcels: deque[Parcel] = deque()
        self._changed = threading.Condition(threading.Lock())
        self._bytes = 0
        self._closing = False
        self.queued = 0
        self.failing = False
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    def submit(self, parcel: Parcel) -> bool:
        """False if the queue is full."""
        with self._changed:
            if self._bytes > _QUEUE_BYTES:
                return False
            self._parcels.append(parcel)
            self._bytes += parcel.size
            self.queued += len(parcel.writes)
            self._changed.notify()
        return True

    def close(self, seconds: float) -> None:
        """Commits what is queued, if the database allows it in time."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(seconds)
        if self.queued:
            _log.error("stopped with writes that the database never took", writes=self.queued)

    def _run(self) -> None:
        while parcels := self._take():
            waiting = parcels
            while waiting := self._commit(waiting):
                time.sleep(_RETRY_SECONDS)
            with self._changed:
                self._bytes -= sum(parcel.size for parcel in parcels)
                self.queued -= sum(len(parcel.writes) for parcel in parcels)

    def _take(self) -> list[Parcel]:
        with self._changed:
            self._changed.wait_for(lambda: self._parcels or self._closing)
            taken: list[Parcel] = []
            count = size = 0
            while self._parcels and count < _WRITES_A_COMMIT and size < _BYTES_A_COMMIT:
                taken.append(self._parcels.popleft())
                count, size = count + len(taken[-1].writes), size + taken[-1].size
            return taken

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
        return []

    def _append(self, writes: list[Write]) -> list[Receipt]:
        if not writes:
            return []
        try:
            with metrics.COMMITS.time(), self._database.write() as connection:
                return append(connection, writes, time.time())
        except Unavailable:
            raise
        except Exception:
            if len(writes) > 1:  # One write that cannot be stored must not harm the others.
                return [receipt for write in writes for receipt in self._append([write])]
            _log.exception("a write cannot be stored")
            return [None]
