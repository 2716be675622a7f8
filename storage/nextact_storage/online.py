"""The online learners' weights. Each belongs to one generation of one policy."""

from msgspec import Struct
from sqlalchemy import Connection, delete, insert, select, update

from nextact_storage.log.head import revise
from nextact_storage.policies import Policy
from nextact_storage.tables import checkpoints, online


class Progress(Struct, frozen=True):
    generation: int
    position: int
    """The published weights hold all that the log taught up to here."""
    revision: int
    """The revision at which they last changed."""


def read_progress(connection: Connection) -> dict[str, Progress]:
    query = select(online.c.policy, *online.c[Progress.__struct_fields__])
    return {name: Progress(*fields) for name, *fields in connection.execute(query)}


def publish(connection: Connection, policy: Policy, position: int, weights: bytes) -> None:
    connection.execute(delete(online).filter_by(policy=policy.name))
    row = {"generation": policy.generation, "position": position, "revision": revise(connection)}
    connection.execute(insert(online).values(policy=policy.name, published=weights, **row))


def advance(connection: Connection, policy: Policy, position: int) -> None:
    """Says that the log up to here changed nothing."""
    connection.execute(update(online).filter_by(policy=policy.name).values(position=position))


def read_published(connection: Connection, policy: Policy) -> bytes | None:
    query = select(online.c.published).filter_by(policy=policy.name, generation=policy.generation)
    return connection.execute(query).scalar()


def save_checkpoint(connection: Connection, policy: Policy, position: int, state: bytes) -> None:
    connection.execute(delete(checkpoints).filter_by(policy=policy.name))
    row = {"generation": policy.generation, "position": position, "state": state}
    connection.execute(insert(checkpoints).values(policy=policy.name, **row))


def read_checkpoint(connection: Connection, policy: Policy) -> tuple[int, bytes] | None:
    query = select(checkpoints.c.position, checkpoints.c.state)
    query = query.filter_by(policy=policy.name, generation=policy.generation)
    row = connection.execute(query).first()
    return None if row is None else (row.position, row.state)
