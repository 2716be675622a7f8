"""What every kind of job shares: how it is shown, cancelled, and run under its lease."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from datetime import datetime
from typing import Annotated, Any

import structlog
from msgspec.structs import asdict
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from nextact_models.dialogue.training import NothingToLearn, Progress
from nextact_service.errors import NotFound, Problem
from nextact_service.input.fields import Strict
from nextact_service.logs.exporting import moment
from nextact_service.settings import Settings
from nextact_storage import jobs as store
from nextact_storage.database import Database, Unavailable
from nextact_storage.jobs import Job, Status

_log = structlog.get_logger()
_RENEW_SECONDS = 0.5
MAX_TURNS = 500_000

Publish = Callable[[Connection], dict[str, Any]]
"""Stores what a job made, in the transaction that ends the job, and returns its result."""
Work = Generator[Progress, None, Publish]
Start = Callable[[Database, Job, Settings], Work]


class JobRequest(Strict):
    """The part of the log that a job reads."""

    since: Annotated[datetime, Field(strict=False)] | None = Field(
        None, description="Leaves out dialogues that fell silent before this time."
    )
    max_turns: int = Field(MAX_TURNS, ge=1, lt=2**31, description="The newest dialogues are used.")


class JobView(BaseModel):
    id: str
    status: Status
    request: dict[str, Any]
    automatic: bool
    stage: str | None
    progress: float = Field(description="From 0 to 1.")
    report: dict[str, Any] | None = None
    error: str | None
    created_at: datetime
    finished_at: datetime | None


def fields_of(job: Job) -> dict[str, Any]:
    """The fields of a `JobView`, and those that the job's result adds."""
    finished_at = job.finished_at and moment(job.finished_at)
    times = {"created_at": moment(job.created_at), "finished_at": finished_at}
    return asdict(job) | times | (job.result or {})


def find(database: Database, kind: str, job_id: str) -> Job:
    with database.read() as connection:
        job = store.read_job(connection, job_id)
    if job is None or job.kind != kind:
        raise NotFound(f"no {kind} has this id")
    return job


def cancel(database: Database, kind: str, job_id: str, now: float) -> Job:
    """A job that has finished stays as it is."""
    find(database, kind, job_id)
    with database.write() as connection:
        store.cancel(connection, job_id, now)
    return find(database, kind, job_id)


def run(database: Database, job: Job, work: Work) -> Iterator[Progress]:
    """Does a claimed job's work for as long as the claim holds, and records how it ended."""
    try:
        yield from _attempt(database, job, work)
    except Unavailable:
        raise  # The job is tried again.
    except Exception as error:
        expected = isinstance(error, NothingToLearn | Problem)
        if not expected:
            _log.exception("a job failed", job=job.id)
        cause = str(error) if expected else f"it failed with {type(error).__name__}; see the log"
        with database.write() as connection:
            store.fail(connection, job, cause, time.time())


def _attempt(database: Database, job: Job, work: Work) -> Iterator[Progress]:
    try:
        with closing(_Lease(database, job)) as lease, closing(work):
            while not lease.lost:
                lease.progress = next(work)
                yield lease.progress
    except StopIteration as done:
        with database.write() as connection:
            # Checked under the write lock, so that a stale worker cannot publish.
            if store.renew(connection, job, "saving", 1.0, time.time()):
                store.succeed(connection, job, done.value(connection), time.time())


class _Lease:
    """Renews a claim from a thread of its own, since one step of the work may be long."""

    def __init__(self, database: Database, job: Job) -> None:
        self.progress = Progress("starting", 0.0)
        self.lost = False
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._renew, args=(database, job), daemon=True)
        self._thread.start()

    def _renew(self, database: Database, job: Job) -> None:
        while not (self.lost or self._closed.wait(_RENEW_SECONDS)):
            stage, fraction = self.progress.stage, self.progress.fraction
            # A statement that stands alone. In a transaction, this thread would hold up every
            # select's commit while it waited for the work to hand over the interpreter lock.
            with suppress(Unavailable), database.read() as connection:
                self.lost = not store.renew(connection, job, stage, fraction, time.time())

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
