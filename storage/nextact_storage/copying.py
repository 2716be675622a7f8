"""Copies a whole database, as it stood at one moment, to another of either kind."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, LargeBinary, Table, delete, func, insert, select, tuple_

from nextact_storage.database import Database
from nextact_storage.log.head import read_head, revise
from nextact_storage.processes import live_processes
from nextact_storage.tables import dialogues, events, head, metadata, policies, processes

_ROWS_A_PAGE = 500


class Occupied(Exception):
    """The target is in use, and a copy would destroy what it holds."""


def copy(source: Database, target: Database, now: float) -> Iterator[float]:
    """Yields the share of the log that is done. The target changes only once all of it is."""
    with source.snapshot() as reading, target.write() as writing:
        _check_vacant(writing, now)
        total, done = max(read_head(reading).position, 1), 0
        for table in (table for table in metadata.sorted_tables if table is not processes):
            writing.execute(delete(table))
            for page in _pages(reading, table):
                writing.execute(insert(table), page)
                done += len(page) if table is events else 0
                yield done / total
            _continue_numbering(writing, table)
        revise(writing)


def _check_vacant(connection: Connection, now: float) -> None:
    written = connection.execute(select(head.c.position + head.c.pending)).scalar_one()
    if written or connection.execute(select(policies.c.name).limit(1)).first():
        raise Occupied("the database is not empty")
    if live_processes(connection, now):
        raise Occupied("a server or worker is using the database; stop it first")


def _pages(connection: Connection, table: Table) -> Iterator[list[dict[str, Any]]]:
    key = list(table.primary_key)
    weights = table is not dialogues and any(isinstance(c.type, LargeBinary) for c in table.c)
    query = first = select(table).order_by(*key).limit(4 if weights else _ROWS_A_PAGE)
    while page := [dict(row) for row in connection.execute(query).mappings()]:
        yield page
        query = first.where(tuple_(*key) > tuple(page[-1][column.name] for column in key))


def _continue_numbering(connection: Connection, table: Table) -> None:
    """Rows that bring their own ids do not move PostgreSQL's sequences."""
    column = table.autoincrement_column
    if column is not None and connection.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(select(func.setval(sequence, func.max(column))))
