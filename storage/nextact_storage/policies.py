"""Policies, their immutable versions, and why each went live."""

from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.json import decode
from sqlalchemy import Connection, func, insert, select

from nextact_models.dialogue.filters import DEFAULT_FILTER, FilterName
from nextact_models.dialogue.objective import Objective
from nextact_storage import rows
from nextact_storage.log.head import revise
from nextact_storage.tables import json_text, promotions, versions

DEFAULT = "default"
STARTER = 0
"""The version that every policy starts from: the weights in the package."""


class Policy(Struct, kw_only=True):
    name: str
    live: int = STARTER
    earlier: list[int] = []
    """The versions that were live before, for rollbacks. The latest is last."""
    held: bool = False
    """A rollback holds automatic promotion until a person promotes."""
    generation: int = 0
    """Goes up whenever the online weights must start afresh."""
    learn_from: int = 0
    """The log position from which this generation learns."""
    trained_signals: int = 0
    trained_at: float = 0.0
    online: bool = True
    retrain: bool = True
    promote: Literal["auto", "always", "never"] = "auto"
    max_exploration: float = 1.0
    filter: FilterName = DEFAULT_FILTER
    objective: Objective = Objective()
    encoder: str | None = None
    """Of its starter and of its next training. None is the static table."""


class Version(Struct, frozen=True):
    number: int
    created_at: float
    position: int
    """It was trained on the log up to here."""
    request: dict[str, Any]
    report: dict[str, Any]


class Promotion(Struct, frozen=True):
    version: int
    action: Literal["promoted", "refused", "rolled back"]
    reason: str
    time: float


def read_policies(connection: Connection) -> dict[str, Policy]:
    found = {DEFAULT: Policy(name=DEFAULT)}
    for name, body in connection.exec_driver_sql("SELECT name, body FROM policies ORDER BY name"):
        found[name] = decode(body, type=Policy)
    return found


def save_policy(connection: Connection, policy: Policy) -> None:
    statement = (
        "INSERT INTO policies (name, body) VALUES {} "
        "ON CONFLICT (name) DO UPDATE SET body = excluded.body"
    )
    rows.with_values(connection, statement, [(policy.name, json_text(policy))])
    revise(connection)


def add_version(
    connection: Connection, name: str, version: Version, weights: bytes, manifest: dict[str, Any]
) -> None:
    connection.execute(
        insert(versions).values(
            policy=name,
            number=version.number,
            created_at=version.created_at,
            position=version.position,
            request=json_text(version.request),
            report=json_text(version.report),
            manifest=json_text(manifest),
            weights=weights,
        )
    )
    revise(connection)


def last_versions(connection: Connection) -> dict[str, int]:
    """Versions are numbered from 1 without gaps, so this says which exist."""
    query = select(versions.c.policy, func.max(versions.c.number)).group_by(versions.c.policy)
    return dict(connection.execute(query).all())


def read_versions(connection: Connection, name: str, number: int | None = None) -> list[Version]:
    query = select(*versions.c[Version.__struct_fields__]).where(versions.c.policy == name)
    if number is not None:
        query = query.where(versions.c.number == number)
    return [
        Version(row.number, row.created_at, row.position, decode(row.request), decode(row.report))
        for row in connection.execute(query.order_by(versions.c.number))
    ]


def trained_to(connection: Connection, name: str, number: int) -> int:
    """The log position up to which the version was trained. The starter has seen none of it."""
    query = select(versions.c.position).filter_by(policy=name, number=number)
    return connection.execute(query).scalar() or 0


def read_files(connection: Connection, name: str, number: int) -> tuple[bytes, dict[str, Any]]:
    query = select(versions.c.weights, versions.c.manifest)
    row = connection.execute(query.filter_by(policy=name, number=number)).one()
    return row.weights, decode(row.manifest)


def add_promotion(connection: Connection, name: str, promotion: Promotion) -> None:
    connection.execute(insert(promotions).values(policy=name, **msgspec.structs.asdict(promotion)))


def read_promotions(connection: Connection, name: str) -> list[Promotion]:
    query = select(*promotions.c[Promotion.__struct_fields__]).where(promotions.c.policy == name)
    return [Promotion(*row) for row in connection.execute(query.order_by(promotions.c.id))]
