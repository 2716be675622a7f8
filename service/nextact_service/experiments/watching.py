from nextact_service.settings import Settings
from nextact_storage.database import Database
from nextact_storage.log.head import Head


class Watcher:
    def __init__(self, database: Database, settings: Settings) -> None:
        pass

    def step(self, head: Head, now: float) -> bool:
        """Called in each round of the worker that leads. True if there is more to do at once."""
        return False
