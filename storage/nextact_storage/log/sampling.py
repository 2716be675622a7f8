"""Reads a bounded part of the log, so that the cost is the same however long it has grown."""

import random
from itertools import accumulate
from typing import NamedTuple

from sqlalchemy import Connection, select

from nextact_storage import rows
from nextact_storage.log.head import read_head
from nextact_storage.log.ledger import Ledger
from nextact_storage.log.reading import read_ledgers
from nextact_storage.tables import dialogues

_PROBES = 128


class Sample(NamedTuple):
    ledgers: list[Ledger]
    one_in: int
    """How many dialogues each one stands for. 1: none was left out."""


def sample_ledgers(connection: Connection, events: int, since: float | None = None) -> Sample:
    """Dialogues that hold about `events` events, each as likely to be drawn as any other.

    A dialogue is drawn if the position of its first event is, so length brings no bias and no
    cost. The sample covers the log from `since` on, and may hold some dialogues from before.
    """
    end = read_head(connection).position
    start = 0 if since is None or end <= events else _position_before(connection, since, end)
    one_in = max(-((start - end) // events), 1)
    # One position in each stretch. A fixed stride would beat against dialogues of a fixed length.
    offsets = random.Random(one_in)
    stretches = range(start - start % one_in, end + 1, one_in)
    drawn = [first + offsets.randrange(one_in) for first in stretches]
    statement = f"SELECT id FROM dialogues WHERE position IN {{}} AND turns <= {events:d}"
    ids = [id_ for (id_,) in rows.where_in(connection, statement, drawn)]
    return Sample(list(read_ledgers(connection, ids).values()), one_in)


def newest_ledgers(connection: Connection, turns: int) -> list[Ledger]:
    """The dialogues that began last, newest first, for as long as they hold `turns` at most."""
    query = select(dialogues.c.id, dialogues.c.turns).order_by(dialogues.c.position.desc())
    found = [row for row in connection.execute(query.limit(turns)) if row.turns <= turns]
    totals = accumulate(row.turns for row in found)
    ids = [row.id for row, total in zip(found, totals, strict=True) if total <= turns]
    ledgers = read_ledgers(connection, ids)
    return [ledgers[id_] for id_ in ids if id_ in ledgers]


def _position_before(connection: Connection, since: float, end: int) -> int:
    """Imports put old times after new ones, so this probes evenly where bisection would stray."""
    statement = "SELECT position, time FROM events WHERE position IN {} ORDER BY position"
    low, high = 0, end
    for _ in range(3):
        probes = range(low + 1, high + 1, (high - low) // _PROBES + 1)
        for position, time in rows.where_in(connection, statement, probes):
            if time >= since:
                high = position
                break
            low = position
    return low
