"""What SQLite needs to be durable and to be shared by several processes."""

import sqlite3
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event

BUSY_MS = 5_000
_JOURNAL_BYTES = 8 << 20
_HEADER, _FRAME_HEADER = 32, 24

_PRAGMAS = (
    "synchronous=FULL",
    "secure_delete=ON",
    # Before 3.51.3, a passive checkpoint can race with another connection's write and lose it.
    # `Journal` uses only the kinds that hold the write lock.
    "wal_autocheckpoint=0",
    # With room to spare, so that the file is reused: a commit that must grow it is slower.
    f"journal_size_limit={4 * _JOURNAL_BYTES}",
    "cache_size=-16000",
    # Else a statement that changes many pages first copies them, text and all, to /var/tmp.
    "temp_store=MEMORY",
)


def engine(path: Path) -> Engine:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    created = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": BUSY_MS / 1000, "isolation_level": None},
        max_overflow=-1,
        hide_parameters=True,
    )

    @event.listens_for(created, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return created


def checkpoint(connection: Connection, mode: str, wait_ms: int) -> bool:
    """Moves the write-ahead log into the database. False if a reader or writer was in the way."""
    connection.exec_driver_sql(f"PRAGMA busy_timeout={wait_ms}")
    try:
        return not connection.exec_driver_sql(f"PRAGMA wal_checkpoint({mode})").one()[0]
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout={BUSY_MS}")


class Journal:
    """Keeps the write-ahead log short, whichever processes are running."""

    def __init__(self, database: Path) -> None:
        self._path = database.with_name(f"{database.name}-wal")
        self._next_look = 0.0

    def tend(self, connection: Connection, now: float) -> None:
        if now < self._next_look:
            return
        self._next_look = now + 0.05
        if self._is_long() and not checkpoint(connection, "RESTART", wait_ms=20):
            self._next_look = now + 1.0

    def _is_long(self) -> bool:
        """The file keeps its size when the log restarts. Frames in use have the header's salt.

        See sqlite.org/fileformat2.html#wal_file_format. SQLite holds no lock on this file, so
        closing it here releases none.
        """
        try:
            with self._path.open("rb", buffering=0) as file:
                header = file.read(_HEADER)
                frame = _FRAME_HEADER + int.from_bytes(header[8:12])
                file.seek(_HEADER + _JOURNAL_BYTES // frame * frame)
                return len(header) == _HEADER and file.read(16)[8:] == header[16:24]
        except FileNotFoundError:
            return False
