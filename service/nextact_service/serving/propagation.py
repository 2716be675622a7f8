"""Waits for a change to reach the processes that serve."""

import time

from nextact_storage.database import Database
from nextact_storage.log.head import read_head
from nextact_storage.processes import live_processes


def wait_until_served(database: Database, seconds: float = 3.0) -> None:
    """Lets a change be in force for the caller's next select, whichever process gets it."""
    deadline = time.monotonic() + seconds
    with database.read() as connection:
        revision = read_head(connection).revision
    while time.monotonic() < deadline:
        with database.read() as connection:
            processes = live_processes(connection, time.time())
        if all(each.revision >= revision for each in processes if each.role == "api"):
            return
        time.sleep(0.01)
