"""The running sums behind experiments' results. Dialogues and users appear here as digests."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple
from sqlalchemy import Connection, case, insert, select, update

from nextact_storage import rows
from nextact_storage.experiments import MAYBE_ROUTED
from nextact_storage.log.events import Decided, decode
from nextact_storage.tables import events, experiments, exposures, tallied

Key = tuple[str, str]
"""A dialogue's or a unit's digest, and an experiment's name."""


class Cursor(NamedTuple):
    position: int
    steps: int


class Touch(NamedTuple):
    """As much of an event as says whose results it may change."""

    position: int
    dialogue_id: str
    erasure: bool
    user_id: str | None
    routed: Decided | None


class Exposure(Struct, frozen=True):
    """One dialogue in one experiment."""

    dialogue: str
    experiment: str
    unit: str
    began: float
    counted: bool
    """Whether it is older than the outcome window."""
    outcome: str


class Member(Struct):
    """One unit in one experiment, with the sum of its dialogues."""

    unit: str
    experiment: str
    arm: str
    phase: int
    outcome: str


def read_cursor(connection: Connection) -> Cursor | None:
    """None until there has been an experiment."""
    row = connection.execute(select(tallied.c.position, tallied.c.steps)).first()
    return row and Cursor(*row)


def open_cursor(connection: Connection, position: int) -> None:
    if read_cursor(connection) is None:
        connection.execute(insert(tallied).values(position=position, steps=0))


def move_cursor(connection: Connection, cursor: Cursor, position: int) -> bool:
    """False if another process has tallied since `cursor` was read."""
    statement = update(tallied).filter_by(steps=cursor.steps)
    return bool(
        connection.execute(statement.values(position=position, steps=cursor.steps + 1)).rowcount
    )


def touches_after(connection: Connection, position: int, limit: int) -> list[Touch]:
    body = case((MAYBE_ROUTED, events.c.body))
    query = select(*events.c["position", "dialogue_id", "kind", "user_id"], body)
    query = query.where(events.c.position > position).order_by(events.c.position).limit(limit)
    found: Sequence[Any] = connection.execute(query).all()
    return [
        Touch(at, dialogue_id, kind == "erasure", user_id, text and decode(kind, text))
        for at, dialogue_id, kind, user_id, text in found
    ]


def read_exposures(connection: Connection, dialogues: Collection[str]) -> dict[Key, Exposure]:
    statement = f"SELECT {_columns(Exposure)} FROM exposures WHERE dialogue IN {{}}"
    return {(r[0], r[1]): Exposure(*r) for r in rows.where_in(connection, statement, dialogues)}


def misjudged_by_age(connection: Connection, cutoff: float, limit: int) -> dict[Key, Exposure]:
    """Those that have come of age, and those that a longer window has made young again."""
    found: dict[Key, Exposure] = {}
    began = exposures.c.began
    for counted, wrong in ((False, began <= cutoff), (True, began > cutoff)):
        query = select(exposures).filter_by(counted=counted).where(wrong).order_by(began)
        found |= {(r[0], r[1]): Exposure(*r) for r in connection.execute(query.limit(limit)).all()}
    return found


def read_members(connection: Connection, units: Collection[str]) -> dict[Key, Member]:
    statement = f"SELECT {_columns(Member)} FROM units WHERE unit IN {{}}"
    return {(r[0], r[1]): Member(*r) for r in rows.where_in(connection, statement, units)}


def write_exposures(connection: Connection, changed: Mapping[Key, Exposure | None]) -> None:
    _write(connection, "exposures", Exposure, changed)


def write_members(connection: Connection, changed: Mapping[Key, Member | None]) -> None:
    _write(connection, "units", Member, changed)


def read_tally(connection: Connection, name: str) -> tuple[str, str]:
    """The experiment's sums and its history, as JSON."""
    query = select(experiments.c.tally, experiments.c.history).filter_by(name=name)
    tally, history = connection.execute(query).one()
    return tally, history


def write_tally(connection: Connection, name: str, tally: str, history: str | None) -> None:
    values = {"tally": tally} | ({"history": history} if history else {})
    connection.execute(update(experiments).filter_by(name=name).values(values))


def _columns(row: type[Struct]) -> str:
    return ", ".join(row.__struct_fields__)


def _write(
    connection: Connection, table: str, row: type[Struct], changed: Mapping[Key, Struct | None]
) -> None:
    """Deletes the rows that are None."""
    digest, experiment, *rest = row.__struct_fields__
    statement = (
        f"INSERT INTO {table} ({_columns(row)}) VALUES {{}} ON CONFLICT ({digest}, {experiment}) "
        f"DO UPDATE SET {', '.join(f'{column} = excluded.{column}' for column in rest)}"
    )
    rows.with_values(connection, statement, [astuple(each) for each in changed.values() if each])
    gone = [key for key, each in changed.items() if each is None]
    statement = (
        f"DELETE FROM {table} WHERE ({digest}, {experiment}) IN (SELECT * FROM (VALUES {{}}) v)"
    )
    rows.with_values(connection, statement, gone)
