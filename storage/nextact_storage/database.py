"""Connections and transactions, alike on SQLite and PostgreSQL."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NoReturn

from sqlalchemy import URL, Connection, Engine, Pool, create_engine, exc, make_url

from nextact_storage import rows, sqlite
from nextact_storage.bus import Bus, announced
from nextact_storage.schema import upgrade

_LOCK_HEAD = "SELECT 1 FROM head FOR UPDATE"
# PostgreSQL calls a read-only standby and a timed-out transaction internal errors.
_OUTAGES = ("OperationalError", "InterfaceError", "InternalError")
_SNAPSHOT = (
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; "
    "SET LOCAL idle_in_transaction_session_timeout = 0"
)


class Unavailable(Exception):
    """The database is down, locked, full or out of reach. Trying again later may work."""


class Database:
    def __init__(self, url: str | URL, bus: Bus | None = None) -> None:
        self.bus = bus or Bus()
        address = make_url(url)
        self.path = Path(address.database or "") if address.get_backend_name() == "sqlite" else None
        self.engine = sqlite.engine(self.path) if self.path else _postgres(address)
        modules = (self.engine.dialect.loaded_dbapi, exc)
        self._outages = tuple(getattr(module, name) for module in modules for name in _OUTAGES)
        self._journal = sqlite.Journal(self.path) if self.path else None

    @classmethod
    def in_folder(cls, folder: Path, bus: Bus | None = None) -> Database:
        return cls(URL.create("sqlite", database=str(folder / "nextact.db")), bus)

    def migrate(self) -> None:
        """Brings the schema up to date. Any number of processes may do so at once."""
        with self.read() as connection:
            upgrade(connection)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each statement stands alone, and so holds nothing back."""
        try:
            with self.engine.connect() as connection:
                try:
                    yield connection
                except self._outages:
                    connection.invalidate()  # SQLAlchemy cannot know of what `rows` ran.
                    if not self.path:
                        self.engine.dispose()  # The idle connections are likely dead too.
                    raise
        except (*self._outages, exc.TimeoutError) as error:
            cause = getattr(error, "orig", None) or error
            raise Unavailable(str(cause).strip().partition("\n")[0]) from None

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection that sees one moment throughout, while writers go on."""
        with self.read() as connection:
            connection.exec_driver_sql("BEGIN" if self.path else _SNAPSHOT)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that excludes every other writer, and is durable once it ends."""
        with self.read() as connection:
            self._begin(connection)
            yield connection
            self._commit(connection)
            self._tend(connection)

    def _begin(self, connection: Connection) -> None:
        # The drivers run in autocommit mode. The pool rolls back what is left unfinished.
        rows.run(connection, "BEGIN IMMEDIATE" if self.path else f"BEGIN; {_LOCK_HEAD}")

    def _commit(self, connection: Connection) -> None:
        rows.run(connection, "COMMIT")
        if topics := announced(connection):
            self.bus.ring(topics)

    def _tend(self, connection: Connection) -> None:
        if self._journal:
            self._journal.tend(connection, time.monotonic())

    def scrub(self) -> bool:
        """Clears deleted rows out of SQLite's write-ahead log. False if a reader was in the way.

        Writers wait meanwhile, so it tries only briefly.
        """
        if not self.path:
            return True
        with self.read() as connection:
            return sqlite.checkpoint(connection, "TRUNCATE", wait_ms=50)

    def close(self) -> None:
        self.bus.close()
        self.engine.dispose()


class Line:
    """Writes as `Database.write` does, for one thread, on a connection that it keeps.

    Taking one from the pool and giving it back would cost a lone select a tenth of its time.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._stack = ExitStack()
        self._held: tuple[Pool, Connection] | None = None

    def write[T](self, work: Callable[[Connection], T]) -> T:
        try:
            connection = self._connect()
            self._database._begin(connection)
            result = work(connection)
            self._database._commit(connection)
        except Exception as error:
            self._fail(error)
        return result

    def tend(self) -> None:
        """The upkeep that follows a write. It is apart, so that no answer need wait for it."""
        try:
            if self._held:
                self._database._tend(self._held[1])
        except Exception as error:
            self._fail(error)

    def close(self) -> None:
        self._held = None
        self._stack.close()

    def _fail(self, error: Exception) -> NoReturn:
        """Rolls back, lets go of the connection, and raises what `Database.read` would."""
        self._held = None
        with self._stack:
            raise error

    def _connect(self) -> Connection:
        pool = self._database.engine.pool  # An outage replaces it.
        if self._held is None or self._held[0] is not pool:
            self.close()
            self._held = pool, self._stack.enter_context(self._database.read())
        return self._held[1]


def _postgres(address: URL) -> Engine:
    # A frozen or vanished server sends no error, so the connection itself must time out.
    timeouts = {
        "connect_timeout": 3,
        "keepalives_idle": 5,
        "keepalives_interval": 2,
        "keepalives_count": 3,
        "tcp_user_timeout": 10_000,
        # A frozen client must not hold the head row, and with it every other writer.
        "options": "-c idle_in_transaction_session_timeout=10s -c lock_timeout=15s",
    }
    return create_engine(
        address.set(drivername="postgresql+psycopg"),
        connect_args={name: value for name, value in timeouts.items() if name not in address.query},
        isolation_level="AUTOCOMMIT",
        pool_timeout=3,
        hide_parameters=True,
    )
