from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from nextact_service.settings import Settings
from nextact_storage.log.head import read_head
from nextact_storage.schema import UnknownSchema
from nextact_storage.tables import metadata


def test_the_migrations_add_up_to_the_schema(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_later_release_is_refused(database):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'later'")
    with pytest.raises(UnknownSchema, match="later release"):
        database.migrate()


def test_writers_on_many_connections_take_turns(storage, database):
    def count(_):
        with closing(Settings(_env_file=None, **storage).connect()) as own:
            for _ in range(20):
                with own.write() as connection:
                    turns = read_head(connection).turns
                    connection.exec_driver_sql(f"UPDATE head SET turns = {turns + 1}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(4)))
    with database.read() as connection:
        assert read_head(connection).turns == 80


def test_a_write_that_fails_leaves_nothing_behind(database):
    def fail():
        with database.write() as connection:
            connection.exec_driver_sql("UPDATE head SET turns = 7")
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    with database.write() as connection:
        assert read_head(connection).turns == 0
