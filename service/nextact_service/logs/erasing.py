"""Erasure. When a call returns, the text is in no table and in none of SQLite's files."""

import time

from nextact_service.errors import Busy
from nextact_storage.database import Database
from nextact_storage.log.erasing import dialogues_before, dialogues_of_user, erase, expire
from nextact_storage.log.events import user_key

_DAY = 86_400.0
_TOMBSTONE_DAYS = 30
_SCRUB_SECONDS = 5.0


def erase_dialogue(database: Database, dialogue_id: str, now: float) -> int:
    with database.write() as connection:
        count = erase(connection, [dialogue_id], now)
    _scrub(database)
    return count


def erase_user(database: Database, user_id: str, now: float) -> int:
    total, count = 0, None
    while count != 0:
        with database.write() as connection:
            also = [user_key(user_id)] if count is None else []
            count = erase(connection, dialogues_of_user(connection, user_id), now, also)
        total += count
    _scrub(database)
    return total


def _scrub(database: Database) -> None:
    """Writers wait during each try, so there are pauses between them."""
    deadline = time.monotonic() + _SCRUB_SECONDS
    while not database.scrub():
        if time.monotonic() > deadline:
            raise Busy(
                "the rows are erased, but a long read, such as a backup, keeps them in SQLite's "
                "write-ahead log; repeat this call to clear it"
            )
        time.sleep(0.1)


class Retention:
    """Erases dialogues that have been silent for too long, a page at a time."""

    def __init__(self, database: Database, days: float) -> None:
        self._database, self._seconds = database, days * _DAY
        self._next_at = 0.0
        self._unscrubbed = True  # The last worker may have died before it could scrub.

    def step(self, now: float) -> bool:
        """True if there is more to erase at once."""
        if now < self._next_at:
            return False
        horizon = now - self._seconds
        with self._database.read() as connection:
            old = dialogues_before(connection, horizon)
        with self._database.write() as connection:
            if old:
                # Asked again under the lock, since one of them may just have been reopened.
                erase(connection, dialogues_before(connection, horizon, among=old), now)
            gone = old or expire(connection, horizon, horizon - _TOMBSTONE_DAYS * _DAY)
        self._unscrubbed |= bool(gone)
        if not old:
            self._unscrubbed = self._unscrubbed and not self._database.scrub()
            self._next_at = now + min(self._seconds / 10, 5.0 if self._unscrubbed else 600.0)
        return bool(old)
