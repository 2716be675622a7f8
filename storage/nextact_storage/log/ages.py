"""Dialogues by their age: which a version has not seen, and which have had time to play out."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from nextact_storage import rows
from nextact_storage.tables import dialogues


def begun_after(connection: Connection, ids: Collection[str], position: int) -> set[str]:
    statement = f"SELECT id FROM dialogues WHERE id IN {{}} AND position > {position:d}"
    return {each for (each,) in rows.where_in(connection, statement, ids)}


def newest_closed(
    connection: Connection, after: int, upto: int, silent_by: float, limit: int
) -> list[str]:
    """Those that began between two positions, are not open, and were silent by a time."""
    began = dialogues.c.position
    query = select(dialogues.c.id).where(began > after, began <= upto)
    query = query.where(dialogues.c.idle_since.is_(None), dialogues.c.last_time <= silent_by)
    return list(connection.scalars(query.order_by(began.desc()).limit(limit)))
