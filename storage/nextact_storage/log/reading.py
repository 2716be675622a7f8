"""Reads the log, in pages, so that no read holds the database for long."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, takewhile
from typing import Any

from sqlalchemy import Connection, func, select

from nextact_models.dialogue.history import Dialogue
from nextact_storage import rows
from nextact_storage.database import Database
from nextact_storage.log.events import Entry, Kind, decision_key, decode
from nextact_storage.log.ledger import Ledger
from nextact_storage.tables import dialogues, events

PAGE = 200
OF_DIALOGUES = "began IN (SELECT position FROM dialogues WHERE id IN {})"
"""Picks the events of the dialogues with the listed ids."""
_PAGE_BYTES = 16 << 20
_PAGE_TURNS = 5_000
_ENTRY = ("dialogue_id", "decision_id", "time", "kind", "body", "user_id", "position")


def _entry(row: Any) -> Entry:
    dialogue_id, decision_id, time, kind, body, user_id, position = row
    return Entry(dialogue_id, decision_id, time, decode(kind, body), user_id, position)


def _fitting(sizes: Iterable[int], room: int) -> int:
    """How many of them fit. The first always does, or its reader could never pass it."""
    totals = enumerate(accumulate(sizes))
    return len(list(takewhile(lambda each: not each[0] or each[1] <= room, totals)))


def entries_after(
    connection: Connection,
    position: int,
    limit: int,
    kinds: Sequence[Kind] = (),
    most_bytes: int = _PAGE_BYTES,
) -> list[Entry]:
    """Large entries make a short page, so only an empty one means that there are no more."""
    query = select(*events.c[_ENTRY]).where(events.c.position > position).order_by("position")
    if kinds:
        query = query.where(events.c.kind.in_(kinds))
    # PostgreSQL knows a size without reading the text. SQLite reads only as far as it is asked.
    size = func.length if connection.dialect.name == "sqlite" else func.octet_length
    with connection.execute(query.with_only_columns(size(events.c.body)).limit(limit)) as sizes:
        count = _fitting(sizes.scalars(), most_bytes)
    return [_entry(row) for row in connection.execute(query.limit(count)).all()]


def read_ledgers(
    connection: Connection, ids: Collection[str], upto: int | None = None
) -> dict[str, Ledger]:
    """The dialogues that exist, as they stood at position `upto`, or as they stand now."""
    bound = "" if upto is None else f"AND position <= {upto:d}"
    statement = (
        f"SELECT {', '.join(_ENTRY)} FROM events WHERE {OF_DIALOGUES} {bound} "
        "ORDER BY began, position"
    )
    ledgers: dict[str, Ledger] = {}
    for entry in map(_entry, rows.where_in(connection, statement, ids)):
        if entry.dialogue_id not in ledgers:
            ledgers[entry.dialogue_id] = Ledger(entry.dialogue_id)
        ledgers[entry.dialogue_id].apply(entry)
    return ledgers


def dialogues_of(connection: Connection, decision_ids: Collection[str]) -> dict[str, str]:
    """The dialogue of each of these decisions that is logged."""
    statement = "SELECT decision_id, dialogue_id FROM events WHERE key IN {}"
    return dict(rows.where_in(connection, statement, [decision_key(id_) for id_ in decision_ids]))


def page_of_ledgers(
    connection: Connection,
    after: int | None,
    limit: int,
    *,
    newest_first: bool = False,
    upto: int | None = None,
    since: float | None = None,
) -> tuple[list[Ledger], int | None]:
    """Dialogues by when they began, and the cursor for the next page, or None after the last."""
    began = dialogues.c.position
    query = select(began, dialogues.c.id, dialogues.c.turns)
    query = query.order_by(began.desc() if newest_first else began)
    if after is not None:
        query = query.where(began < after if newest_first else began > after)
    if upto is not None:
        query = query.where(began <= upto)
    if since is not None:
        query = query.where(dialogues.c.last_time >= since)
    found = connection.execute(query.limit(limit + 1)).all()
    page = found[: _fitting((row.turns for row in found[:limit]), _PAGE_TURNS)]
    ledgers = read_ledgers(connection, [row.id for row in page], upto)
    cursor = page[-1].position if len(found) > len(page) else None
    return [ledgers[row.id] for row in page if row.id in ledgers], cursor


def all_ledgers(
    database: Database,
    *,
    newest_first: bool = False,
    upto: int | None = None,
    since: float | None = None,
) -> Iterator[Ledger]:
    cursor = None
    while True:
        with database.read() as connection:
            page, cursor = page_of_ledgers(
                connection, cursor, PAGE, newest_first=newest_first, upto=upto, since=since
            )
        yield from page
        if cursor is None:
            return


def newest_dialogues(
    database: Database, upto: int, max_turns: int, since: float | None = None
) -> Iterator[Dialogue]:
    """Whole dialogues, newest first, until they hold `max_turns` turns."""
    for ledger in all_ledgers(database, newest_first=True, upto=upto, since=since):
        if ledger.turns:
            yield ledger.dialogue()
        max_turns -= len(ledger.turns)
        if max_turns <= 0:
            return


def idle_dialogues(connection: Connection, idle_by: float) -> list[str]:
    query = select(dialogues.c.id).where(dialogues.c.idle_since <= idle_by)
    return list(connection.scalars(query.order_by(dialogues.c.idle_since).limit(PAGE)))


def count_dialogues(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(dialogues)).scalar_one()
