"""The counters at the end of the log."""

from msgspec import Struct
from msgspec.structs import astuple
from sqlalchemy import Connection

from nextact_models.dialogue.objective import Objective
from nextact_storage import rows
from nextact_storage.bus import announce


class Head(Struct, gc=False):
    position: int
    """Of the last event. Every lower position has been committed."""
    turns: int
    signals: int
    """Labels, rewards and ratings ever logged."""
    outcomes: int
    """Rewards and ratings in the log."""
    feedback: int
    feedback_delay: float
    """Seconds from decision to feedback, summed over all live feedback."""
    selects: int
    """Live decisions ever logged. Like `feedback`, it ignores imports and erasures."""
    shadowed: int
    agreed: int
    """Shadow-mode turns in which the policy's pick was the bot's own."""
    pending: int
    erasures: int
    written_at: float
    imported_at: float
    revision: int
    """Goes up whenever something changes that serving processes must load."""

    def labels_only(self, objective: Objective) -> bool:
        """Whether labels are the objective: no reward or rating is logged, or none counts."""
        return not (self.outcomes and (objective.reward or objective.rating))


_READ = f"SELECT {', '.join(Head.__struct_fields__)} FROM head"
_WRITE = f"UPDATE head SET ({', '.join(Head.__struct_fields__[:-1])}) = {{}}"


def read_head(connection: Connection) -> Head:
    return Head(*rows.run(connection, _READ)[0])


def write_head(connection: Connection, head: Head) -> None:
    """Leaves the revision alone: `revise` may have moved it since the head was read."""
    rows.with_values(connection, _WRITE, [astuple(head)[:-1]])
    announce(connection, "log")


def revise(connection: Connection) -> int:
    announce(connection, "revision")
    statement = "UPDATE head SET revision = revision + 1 RETURNING revision"
    return int(connection.exec_driver_sql(statement).scalar_one())
