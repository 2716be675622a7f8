"""Who is running, what each serves, and which worker leads."""

import socket
import uuid
from typing import Any, Literal

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, Row, delete, insert, or_, select

from nextact_storage.tables import json_text, processes

BEAT_SECONDS = 2.0
LIVE_SECONDS = 8.0


class Health(Struct, kw_only=True):
    """Counts since the process started."""

    fallbacks: int = 0
    unconfirmed: int = 0
    """Selects answered before their commit."""
    dropped: int = 0
    """Decisions that were never logged, since the queue for the database was full."""
    queued: int = 0
    problems: list[str] = []


class Process(Struct, frozen=True):
    id: str
    role: Literal["api", "worker"]
    leader: bool
    seen_at: float
    revision: int
    health: Health


def new_id() -> str:
    """Names the host, so that a health check can find its own container's process."""
    return f"{uuid.uuid4().hex}@{socket.gethostname()}"


def is_local(process: Process) -> bool:
    return process.id.endswith(f"@{socket.gethostname()}")


def live_processes(connection: Connection, now: float) -> list[Process]:
    query = select(processes).where(processes.c.seen_at > now - LIVE_SECONDS)
    return [_process(row) for row in connection.execute(query)]


def _process(row: Row[*tuple[Any, ...]]) -> Process:
    fields = row._asdict()
    fields["health"] = msgspec.json.decode(row.health, type=Health)
    return Process(**fields)


def beat(connection: Connection, process: Process) -> bool:
    """Says that the process is alive. One that asks to lead does, unless another live one does."""
    dead = processes.c.seen_at <= process.seen_at - LIVE_SECONDS
    connection.execute(delete(processes).where(or_(processes.c.id == process.id, dead)))
    leads = process.leader and leader(connection) is None
    health = json_text(process.health)
    row = msgspec.structs.asdict(process) | {"leader": leads, "health": health}
    connection.execute(insert(processes).values(row))
    return leads


def leader(connection: Connection) -> str | None:
    return connection.execute(select(processes.c.id).where(processes.c.leader)).scalar()


def leave(connection: Connection, process_id: str) -> None:
    connection.execute(delete(processes).where(processes.c.id == process_id))
