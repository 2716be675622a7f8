from contextlib import closing

import pytest

from nextact_storage.database import Line
from nextact_storage.log.head import read_head, revise


def revision(database):
    with database.read() as connection:
        return read_head(connection).revision


def test_a_line_commits_each_write_and_takes_back_one_that_fails(database):
    def fail(connection):
        revise(connection)
        raise KeyError

    start = revision(database)
    with closing(Line(database)) as line:
        assert line.write(revise) == revision(database) == start + 1
        with pytest.raises(KeyError):
            line.write(fail)
        with database.write() as connection:
            assert revise(connection) == start + 2
        assert line.write(revise) == revision(database) == start + 3


def test_a_line_keeps_its_connection_until_an_outage_has_emptied_the_pool(database):
    def driver(connection):
        return connection.connection.dbapi_connection

    with closing(Line(database)) as line:
        first = line.write(driver)
        assert line.write(driver) is first
        database.engine.dispose()
        assert line.write(driver) is not first
    first.close()
