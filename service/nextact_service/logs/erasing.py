"""Erasure. When a call returns, the text is in no table and in none of SQLite's files."""

from nextact_storage.database import Database
from nextact_storage.log.erasing import dialogues_of_user, erase
from nextact_storage.log.events import user_key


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
