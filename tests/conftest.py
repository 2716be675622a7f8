"""Real databases and servers for every test. Each is started when a test first asks for it."""

from contextlib import ExitStack, closing

import pytest
from hypothesis import HealthCheck, settings

from benchmarks.backends import Postgres, Redis
from benchmarks.server import Server, running
from nextact_service.children import use_one_thread
from nextact_service.settings import Settings

use_one_thread()
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def postgres():
    """Shared: a test that stops or freezes PostgreSQL starts its own."""
    with Postgres(durable=False) as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def empty_storage(request, tmp_path_factory):
    """Makes the settings of an empty database, of each kind in turn."""

    def make():
        if request.param == "sqlite":
            return {"data_dir": tmp_path_factory.mktemp("data")}
        return {"database_url": request.getfixturevalue("postgres").new_database()}

    if request.param == "postgres":
        request.getfixturevalue("postgres")
    return make


@pytest.fixture
def storage(empty_storage):
    """The settings of `database`, for a `Server` or a command to use."""
    return empty_storage()


@pytest.fixture
def database(storage):
    """Empty and migrated, on SQLite and on PostgreSQL."""
    with closing(Settings(_env_file=None, **storage).connect()) as opened:
        opened.migrate()
        yield opened


@pytest.fixture(scope="session")
def api(empty_storage):
    """A client of a server with no worker, on each database. It is shared, so use fresh ids."""
    with running(["--no-worker"], deadline_ms=60_000, **empty_storage()) as server:
        yield server.client


@pytest.fixture
def start_server(tmp_path):
    """Starts servers of the test's own, as in `start_server(["--no-worker"], api_key="k")`."""
    with ExitStack() as stack:

        def start(flags=(), **settings):
            server = Server(tmp_path, flags, **settings)
            stack.callback(server.stop)
            return server.start()

        yield start
