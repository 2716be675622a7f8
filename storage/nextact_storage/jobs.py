"""A queue of long jobs. A job is leased, so that another worker takes over from a dead one."""

import uuid
from typing import Any, Literal

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Row, insert, or_, select, update

from nextact_storage.bus import announce
from nextact_storage.tables import jobs, json_text

LEASE_SECONDS = 15.0
_ATTEMPTS = 3

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")


class Job(Struct, frozen=True):
    id: str
    kind: str
    subject: str
    """The policy that it is about."""
    request: dict[str, Any]
    automatic: bool
    status: Status
    stage: str | None
    progress: float
    result: dict[str, Any] | None
    error: str | None
    owner: str | None
    """Names one claim. Once the lease has passed to another, nothing can be done with it."""
    lease_until: float | None
    attempts: int
    created_at: float
    finished_at: float | None


def _job(row: Row[*tuple[Any, ...]]) -> Job:
    fields = row._asdict()
    for name in ("request", "result"):
        fields[name] = fields[name] and msgspec.json.decode(fields[name])
    return Job(**fields)


def _change(connection: Connection, which: ColumnElement[bool], **values: object) -> Job | None:
    row = connection.execute(update(jobs).where(which).values(values).returning(jobs)).first()
    return None if row is None else _job(row)


def _held(job: Job) -> ColumnElement[bool]:
    return (jobs.c.id == job.id) & (jobs.c.owner == job.owner) & (jobs.c.status == "running")


def _claimable(now: float) -> ColumnElement[bool]:
    return or_(jobs.c.status == "queued", (jobs.c.status == "running") & (jobs.c.lease_until < now))


def enqueue(
    connection: Connection,
    kind: str,
    subject: str,
    request: dict[str, Any],
    now: float,
    *,
    automatic: bool = False,
) -> Job:
    announce(connection, "jobs")
    statement = insert(jobs).values(
        id=uuid.uuid4().hex,
        kind=kind,
        subject=subject,
        request=json_text(request),
        automatic=automatic,
        status="queued",
        progress=0.0,
        attempts=0,
        created_at=now,
    )
    return _job(connection.execute(statement.returning(jobs)).one())


def read_job(connection: Connection, job_id: str) -> Job | None:
    row = connection.execute(select(jobs).where(jobs.c.id == job_id)).first()
    return None if row is None else _job(row)


def latest_jobs(connection: Connection, kind: str, limit: int) -> list[Job]:
    query = select(jobs).where(jobs.c.kind == kind).order_by(jobs.c.created_at.desc())
    return [_job(row) for row in connection.execute(query.limit(limit))]


def unfinished_jobs(connection: Connection) -> list[Job]:
    return [
        _job(row) for row in connection.execute(select(jobs).where(jobs.c.status.in_(UNFINISHED)))
    ]


def next_job(connection: Connection, now: float) -> Job | None:
    """What a free worker should claim. People's jobs go before automatic ones."""
    query = select(jobs).where(_claimable(now)).order_by(jobs.c.automatic, jobs.c.created_at)
    row = connection.execute(query.limit(1)).first()
    return None if row is None else _job(row)


def claim(connection: Connection, job: Job, now: float) -> Job | None:
    """None if another was quicker, or if the job has killed too many workers to try again."""
    which = (jobs.c.id == job.id) & _claimable(now)
    if job.attempts >= _ATTEMPTS:
        error = f"its process died {_ATTEMPTS} times, perhaps for lack of memory"
        _change(connection, which, status="failed", error=error, finished_at=now)
        return None
    return _change(
        connection,
        which,
        status="running",
        owner=uuid.uuid4().hex,
        lease_until=now + LEASE_SECONDS,
        attempts=jobs.c.attempts + 1,
    )


def renew(connection: Connection, job: Job, stage: str, progress: float, now: float) -> bool:
    """False once the job has been cancelled or taken over."""
    values = {"stage": stage, "progress": progress, "lease_until": now + LEASE_SECONDS}
    return bool(connection.execute(update(jobs).where(_held(job)).values(values)).rowcount)


def release(connection: Connection, job: Job, *, blameless: bool) -> None:
    """Hands a job back without waiting for its lease to run out.

    A blameless attempt does not count, even if an outage has passed the lease on meanwhile.
    """
    if blameless:
        unfinished = (jobs.c.id == job.id) & jobs.c.status.in_(UNFINISHED)
        _change(connection, unfinished, attempts=jobs.c.attempts - 1)
    _change(connection, _held(job), status="queued")


def succeed(connection: Connection, job: Job, result: dict[str, Any], now: float) -> None:
    values = {"stage": None, "progress": 1.0, "result": json_text(result)}
    _change(connection, _held(job), status="succeeded", finished_at=now, **values)


def fail(connection: Connection, job: Job, error: str, now: float) -> None:
    _change(connection, _held(job), status="failed", error=error, finished_at=now)


def cancel(connection: Connection, job_id: str, now: float) -> None:
    which = (jobs.c.id == job_id) & jobs.c.status.in_(UNFINISHED)
    _change(connection, which, status="cancelled", finished_at=now)
