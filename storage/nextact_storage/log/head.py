"""The counters at the end of the log."""

from msgspec import Struct
from sqlalchemy import Connection

from nextact_storage import rows
from nextact_storage.bus import announce


class Head(Struct, gc=False):
    position: int
    """Of the last event. Every lower position has been committed."""
    turns: int
    signals: int
    """Labels, rewards and ratings ever logged."""
    feedback: int
    feedback_delay: float
    """Seconds from decision to feedback, summed over all live feedback."""
    shadowed: int
    agreed: int
    """Shadow-mode turns in which the policy's pick was the bot's own."""
    pending: int
    erasures: int
    written_at: float
    imported_at: float
    revision: int
    """Goes up whenever something changes that serving processes must load."""


_COLUMNS = ", ".join(Head.__struct_fields__)


def read_head(connection: Connection) -> Head:
    return Head(*connection.exec_driver_sql(f"SELECT {_COLUMNS} FROM head").one())


def write_head(connection: Connection, head: Head) -> None:
    """Leaves the revision alone: `revise` may have moved it since the head was read."""
    columns = Head.__struct_fields__[:-1]
    values = tuple(getattr(head, column) for column in columns)
    rows.with_values(connection, f"UPDATE head SET ({', '.join(columns)}) = {{}}", [values])
    announce(connection, "log")


def revise(connection: Connection) -> int:
    announce(connection, "revision")
    statement = "UPDATE head SET revision = revision + 1 RETURNING revision"
    return int(connection.exec_driver_sql(statement).scalar_one())
