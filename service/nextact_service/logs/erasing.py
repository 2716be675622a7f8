"""Erasure. When a call returns, the text is in no table and in none of SQLite's files."""

from nextact_storage.database import Database
from nextact_storage.log.erasing import dialogues_before, dialogues_of_user, erase, expire
from nextact_storage.log.events import user_key

_DAY = 86_400.0
_TOMBSTONE_DAYS = 30


def erase_dialogue(database: Database, dialogue_id: str, now: float) -> int:
    with database.write() as connection:
        count = erase(connection, [dialogue_id], now)
    database.scrub()
    return count


def erase_user(database: Database, user_id: str, now: float) -> int:
    total, count = 0, None
    while count != 0:
        with database.write() as connection:
            also = [user_key(user_id)] if count is None else []
            count = erase(connection, dialogues_of_user(connection, user_id), now, also)
        total += count
    database.scrub()
    return total


class Retention:
    """Erases dialogues that have been silent for too long, a page at a time."""

    def __init__(self, database: Database, days: float) -> None:
        self._database, self._seconds = database, days * _DAY
        self._next_at = 0.0
        self._unscrubbed = False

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
                erase(connection, dialogues_before(connection, horizon), now)
            gone = old or expire(connection, horizon, horizon - _TOMBSTONE_DAYS * _DAY)
        self._unscrubbed |= bool(gone)
        if not old:
            if self._unscrubbed:
                self._database.scrub()
            self._unscrubbed, self._next_at = False, now + min(self._seconds / 10, 600.0)
        return bool(old)
