"""Statements for the hot path, handed straight to the driver.

SQLAlchemy's own work on a statement costs more than SQLite's. Many rows go in one statement,
since `executemany` would give up the interpreter lock once a row, and wait to get it back.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from sqlalchemy import Connection

_ROWS_A_STATEMENT = 256


def run(connection: Connection, statement: str, values: Sequence[object] = ()) -> list[Any]:
    """The statement's rows, as tuples. The driver's errors are `Database`'s to translate."""
    driver: Any = connection.connection.dbapi_connection
    if connection.dialect.name == "sqlite":
        found: list[Any] = driver.execute(statement, values).fetchall()
        return found
    # A raw cursor takes PostgreSQL's own placeholders, and so does not parse the statement.
    cursor = connection.dialect.loaded_dbapi.RawCursor(driver).execute(statement, values or None)
    return list(cursor.fetchall()) if cursor.rownumber is not None else []


def where_in(connection: Connection, statement: str, values: Collection[object]) -> list[Any]:
    """Runs a statement whose `{}` stands for the list of values, and gathers its rows."""
    found: list[Any] = []
    listed = tuple(values)
    for start in range(0, len(listed), _ROWS_A_STATEMENT):
        chunk = listed[start : start + _ROWS_A_STATEMENT]
        found += run(connection, _marked(statement, connection.dialect.name, 1, len(chunk)), chunk)
    return found


def with_values(connection: Connection, statement: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """Runs a statement whose `{}` stands for the rows."""
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        chunk = rows[start : start + _ROWS_A_STATEMENT]
        marked = _marked(statement, connection.dialect.name, len(chunk), len(chunk[0]))
        run(connection, marked, tuple(chain.from_iterable(chunk)))


@lru_cache(maxsize=512)
def _marked(statement: str, dialect: str, rows: int, columns: int) -> str:
    marks = ["?" if dialect == "sqlite" else f"${n + 1}" for n in range(rows * columns)]
    listed = (f"({','.join(marks[n : n + columns])})" for n in range(0, len(marks), columns))
    return statement.format(",".join(listed))
