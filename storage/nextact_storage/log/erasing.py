"""Erases dialogues for good."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, select

from nextact_storage import rows
from nextact_storage.log.events import (
    Decided,
    Entry,
    Erased,
    Event,
    Feedback,
    decision_key,
    decode,
    dialogue_key,
    tombstone,
)
from nextact_storage.log.head import read_head, write_head
from nextact_storage.log.reading import OF_DIALOGUES, PAGE
from nextact_storage.log.tail import Tail
from nextact_storage.tables import dialogues, erased, events, pending

_BURY = (
    "INSERT INTO erased (digest, time) VALUES {} "
    "ON CONFLICT (digest) DO UPDATE SET time = excluded.time"
)


def erase(
    connection: Connection, dialogue_ids: Collection[str], now: float, also: Collection[str] = ()
) -> int:
    """Deletes the dialogues, and returns how many there were.

    Their ids, and the keys in `also`, are remembered even if nothing is logged under them yet:
    a write may still be queued.
    """
    tail = Tail(connection)
    statement = f"DELETE FROM events WHERE {OF_DIALOGUES} RETURNING kind, decision_id, body"
    deleted = rows.where_in(connection, statement, dialogue_ids)
    turns = [decision_key(decision_id) for kind, decision_id, _ in deleted if kind == "turn"]
    gone = rows.where_in(
        connection, "DELETE FROM dialogues WHERE id IN {} RETURNING id", dialogue_ids
    )
    statement = "DELETE FROM pending WHERE dialogue_id IN {} RETURNING awaits"
    awaited = [key for (key,) in rows.where_in(connection, statement, dialogue_ids)]
    keys = {*turns, *awaited, *map(dialogue_key, dialogue_ids), *also}
    bury(connection, keys, now)
    tail.head.turns -= len(turns)
    tail.head.outcomes -= sum(_is_outcome(decode(kind, body)) for kind, _, body in deleted)
    tail.head.pending -= len(awaited)
    tail.head.erasures += len(keys)
    for key in (*map(dialogue_key, dialogue_ids), *also):
        tail.add(Entry(tombstone(key), None, now, Erased()))
    tail.flush(now)
    return len(gone)


def _is_outcome(event: Event) -> bool:
    feedback = event.feedback if isinstance(event, Decided) else event
    return isinstance(feedback, Feedback) and feedback.is_outcome


def bury(connection: Connection, keys: Collection[str], now: float) -> None:
    rows.with_values(connection, _BURY, [(tombstone(key), now) for key in keys])


def dialogues_of_user(connection: Connection, user_id: str) -> list[str]:
    query = select(events.c.dialogue_id).where(events.c.user_id == user_id).distinct()
    return list(connection.scalars(query.limit(PAGE)))


def dialogues_before(connection: Connection, time: float, among: Collection[str] = ()) -> list[str]:
    """Without `among`, this may read every dialogue's row: do not hold the write lock for it."""
    query = select(dialogues.c.id).where(dialogues.c.last_time < time)
    if among:
        query = query.where(dialogues.c.id.in_(among))
    return list(connection.scalars(query.order_by(dialogues.c.position).limit(PAGE)))


def expire(connection: Connection, pending_before: float, tombstones_before: float) -> int:
    """Deletes old feedback whose decision never came, and counts it. Old tombstones go too."""
    connection.execute(delete(erased).where(erased.c.time < tombstones_before))
    count = connection.execute(delete(pending).where(pending.c.time < pending_before)).rowcount
    if count:
        head = read_head(connection)
        head.pending -= count
        write_head(connection, head)
    return count
