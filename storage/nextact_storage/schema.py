"""Runs the migrations, once, however many processes start together."""

import fcntl
import os
from pathlib import Path

from sqlalchemy import Connection, Engine, exc, inspect

REVISION = "0001"
_ADVISORY_LOCK = 0x6E657874616374


class UnknownSchema(Exception):
    """The database was written by a later release."""


def upgrade(connection: Connection) -> None:
    if _revision(connection) == REVISION:
        return
    # Imported here because nearly every start finds the schema current, and Alembic loads slowly.
    from alembic import command, config, util

    if connection.dialect.name == "sqlite":
        _use_write_ahead_log(connection)
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql(f"BEGIN; SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "nextact_storage:migrations")
    try:
        command.upgrade(settings, "head")
    except util.CommandError:
        raise UnknownSchema("the database was written by a later release of nextact") from None
    connection.commit()


def is_ours(connection: Connection) -> bool:
    """Whether nextact has ever set this database up."""
    return inspect(connection).has_table("head")


def is_intact(engine: Engine) -> bool:
    """Whether a SQLite file is a database of nextact's, and undamaged."""
    try:
        with engine.connect() as connection:
            sound = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok"
            return sound and is_ours(connection)
    except exc.DatabaseError:
        return False


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _use_write_ahead_log(connection: Connection) -> None:
    """Changing the journal mode ignores the busy timeout, so processes take turns at it."""
    folder = os.open(Path(connection.engine.url.database or "").parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        # A commit writes about nine whole pages, and a turn often leaves half of a large one empty.
        connection.exec_driver_sql("PRAGMA page_size=2048")
        connection.exec_driver_sql("PRAGMA journal_mode=WAL").all()
    finally:
        os.close(folder)
