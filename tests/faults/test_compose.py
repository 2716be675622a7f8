"""docker-compose.yml and the Dockerfile, with their commands run as local processes."""

import json
import os
import re
import subprocess
import sys
import tomllib
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import psycopg
import pytest
import yaml

from benchmarks.backends import Postgres, Redis, program
from benchmarks.server import environment, free_port, wait_for, wait_settled
from tests.faults.calls import close_to, feedback, fresh, select, status, values, wait_logging

ROOT = Path(__file__).parents[2]
COMPOSE = (ROOT / "docker-compose.yml").read_text()
SERVICES = yaml.safe_load(COMPOSE)["services"]
IMAGE = (ROOT / "Dockerfile").read_text().rpartition("\nFROM ")[2]
SECRETS = {
    "NEXTACT_API_KEY": fresh(),
    "NEXTACT_ADMIN_KEY": fresh(),
    "POSTGRES_PASSWORD": f"p@ss/w:rd%{fresh()}",
}


def instruction(name):
    return re.search(rf"^{name} (.*)", IMAGE, re.MULTILINE)[1]


def variables(service):
    given = SERVICES[service]["environment"]
    return {k: re.sub(r"\${(\w+):\?.*}", lambda m: SECRETS[m[1]], v) for k, v in given.items()}


class Container:
    """A service of the file. Only addresses and folders differ, since there is no network of
    containers here."""

    def __init__(self, name, folder, addresses):
        self._service, self._folder = SERVICES[name], folder
        given = variables(name)
        assert given["NEXTACT_HOST"] == "0.0.0.0"
        for key, value in given.items():
            given[key] = re.sub("|".join(addresses), lambda found: addresses[found[0]], value)
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._variables = environment() | given
        self._variables |= {
            "NEXTACT_HOST": "127.0.0.1",
            "NEXTACT_PORT": str(port),
            "NEXTACT_DATA_DIR": str(folder),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }

    def start(self, stack):
        command = json.loads(instruction("ENTRYPOINT")) + self._service["command"]
        self.process = subprocess.Popen(command, env=self._variables, cwd=self._folder)
        stack.callback(self.process.wait)
        stack.callback(self.process.kill)

    def is_healthy(self):
        own = self._service.get("healthcheck")
        check = own["test"][1:] if own else json.loads(instruction("HEALTHCHECK").split("CMD")[1])
        done = subprocess.run(check, env=self._variables, cwd=self._folder, capture_output=True)
        return done.returncode == 0


@pytest.fixture
def addresses():
    """PostgreSQL as its image sets it up from the file's variables, asking for the password."""
    given = variables("postgres")
    with Postgres(durable=False) as postgres, Redis() as cache:
        with psycopg.connect(postgres.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {given['POSTGRES_DB']}")
            user, password = given["POSTGRES_USER"], given["POSTGRES_PASSWORD"]
            connection.execute(f"ALTER USER {user} PASSWORD '{password}'")
            (postgres.folder / "data/pg_hba.conf").write_text("host all all 127.0.0.1/32 md5")
            connection.execute("SELECT pg_reload_conf()")
        for name, flags in {
            "postgres": ["--port", postgres.port],
            "redis": ["-p", cache.port],
        }.items():
            _, tool, *rest = SERVICES[name]["healthcheck"]["test"]
            subprocess.run([program(tool), *map(str, flags), *rest], check=True)
        yield {
            "postgres:5432": f"127.0.0.1:{postgres.port}",
            "redis:6379": f"127.0.0.1:{cache.port}",
        }


def test_the_services_start_turn_healthy_learn_together_and_stop(addresses, tmp_path):
    names = [name for name, service in SERVICES.items() if "build" in service]
    one, other, worker = containers = [Container(name, tmp_path, addresses) for name in names]
    assert not one.is_healthy()
    assert not worker.is_healthy()
    with ExitStack() as stack:

        def client(container, key):
            headers = {"Authorization": f"Bearer {SECRETS[key]}"}
            options = {"headers": headers, "timeout": 60, "trust_env": False}
            return stack.enter_context(httpx2.Client(base_url=container.url, **options))

        def is_complete():
            with suppress(httpx2.TransportError):
                seen = status(admin)
                return (seen["api_processes"], seen["workers"]) == (2, 1)

        bot, admin = client(one, "NEXTACT_API_KEY"), client(other, "NEXTACT_ADMIN_KEY")
        for container in containers:
            container.start(stack)
        wait_for(is_complete, 300, pause=0.5)
        for container in containers:
            wait_for(container.is_healthy, pause=0.5)

        before = values(admin)
        wait_logging(bot)
        for sent in (0, 1, 2):
            feedback(bot, decision_id=select(bot, sent=sent)["decision_id"], reward=sent)
        wait_settled(admin, 120)
        assert values(admin) != close_to(before)
        assert bot.get("/v1/status").status_code == 403

        for container in containers:
            container.process.terminate()
        assert [container.process.wait(60) for container in containers] == [0, 0, 0]
    assert not worker.is_healthy()
    assert not list(tmp_path.iterdir())  # Nothing that matters is kept in a container.


def test_no_secret_has_a_default_and_only_the_proxy_is_published():
    uses = re.findall(r"\${(\w*(?:KEY|PASSWORD))(.{2})", COMPOSE)
    assert set(uses) == {(name, ":?") for name in SECRETS}
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["proxy"]


def test_the_proxy_reaches_every_replica_and_buffers_nothing():
    source = SERVICES["proxy"]["volumes"][0].partition(":")[0]
    settings = (ROOT / source).read_text()
    replicas = [name for name, each in SERVICES.items() if each.get("command", [""])[0] == "serve"]
    expected = [f"{name}:{variables(name)['NEXTACT_PORT']}" for name in replicas]
    assert re.findall(r"server (\S+:\d+)", settings) == expected
    for line in ("proxy_buffering off", "proxy_request_buffering off", "client_max_body_size 0"):
        assert f"{line};" in settings


def test_the_image_is_not_root_and_is_given_every_file_that_it_copies():
    assert instruction("USER") not in ("0", "root")
    copies = re.findall(r"^COPY (?!--)(.*) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    sources = " ".join(copies).split()
    allowed = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert sorted(sources) == sorted(allowed)
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    assert {Path(each).parts[0] for each in build["targets"]["wheel"]["packages"]} <= set(sources)
    assert all((ROOT / source).exists() for source in sources)
