"""Which arm a select belongs to."""

from typing import NamedTuple

from sqlalchemy import Connection

from nextact_models.dialogue.history import ArmRef
from nextact_storage.database import Database


class Route(NamedTuple):
    policy: str | None = None
    """A name or `name@version`. None is the default policy."""
    arm: ArmRef | None = None


class Router:
    """Asked about each select that names no policy."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.policies: list[str] = []
        """Those that it may route to. They are kept loaded."""

    def refresh(self, connection: Connection) -> None:
        """Called off the event loop, whenever the head's revision has moved."""

    def find(self, dialogue_id: str, user_id: str | None) -> Route | None:
        """Never blocks. None if only the database can tell."""
        return Route()

    def load(self, dialogue_id: str, user_id: str | None) -> Route:
        """Like `find`, but may go to the database, and raise `Unavailable`."""
        return Route()

    def guess(self, dialogue_id: str, user_id: str | None) -> Route:
        """The route when `load` failed or took too long. Never blocks."""
        return Route()
