"""Statements over many rows at once, for the hot path.

They are single statements, handed straight to the driver. `executemany` would give up the
interpreter lock once a row, and wait for the event loop to hand it back each time.
"""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import Connection

_ROWS_A_STATEMENT = 256


def _marks(connection: Connection, count: int) -> str:
    mark = "?" if connection.dialect.name == "sqlite" else "%s"
    return f"({','.join([mark] * count)})"


def where_in(connection: Connection, statement: str, values: Collection[object]) -> list[Any]:
    """Runs a statement whose `{}` stands for the list of values, and gathers its rows."""
    found: list[Any] = []
    listed = tuple(values)
    for start in range(0, len(listed), _ROWS_A_STATEMENT):
        chunk = listed[start : start + _ROWS_A_STATEMENT]
        result = connection.exec_driver_sql(statement.format(_marks(connection, len(chunk))), chunk)
        if result.returns_rows:
            found += result.all()
    return found


def with_values(connection: Connection, statement: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """Runs a statement whose `{}` stands for the rows."""
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        chunk = rows[start : start + _ROWS_A_STATEMENT]
        marks = ",".join([_marks(connection, len(chunk[0]))] * len(chunk))
        connection.exec_driver_sql(statement.format(marks), tuple(chain.from_iterable(chunk)))
