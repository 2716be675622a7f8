"""Throwaway PostgreSQL and Redis servers on loopback, for benchmarks and tests."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import psutil
import psycopg
import redis

from benchmarks.server import free_port, wait_for

# PostgreSQL refuses to run as root.
_USER = "nobody" if os.geteuid() == 0 else None


def program(name: str) -> str:
    """Debian keeps PostgreSQL's programs off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = str(debian[-1]) if debian else shutil.which(name)
    if not found:
        raise RuntimeError(f"{name} is not installed; `make servers` installs it")
    return found


def _signal(processes: list[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


class _Backend:
    """Starts on entering a `with` block. In between, `stop` and `start` keep its data and port."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="nextact-"))
        self.port = free_port()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.crash()
        shutil.rmtree(self.folder)

    def start(self) -> Self:
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self._command(), cwd=self.folder, stdout=log, stderr=log, user=self._user
            )
        wait_for(self._is_up, pause=0.05)
        return self

    def stop(self) -> None:
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def crash(self) -> None:
        """Stops without saving anything, so that the next start must recover."""
        self.process.send_signal(self._abort)
        self.process.wait()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Connections stay open, and nothing on them is answered."""
        root = psutil.Process(self.process.pid)
        root.suspend()
        family = [root, *root.children()]
        _signal(family, signal.SIGSTOP)
        try:
            yield
        finally:
            _signal(family, signal.SIGCONT)

    def _is_up(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError((self.folder / "log").read_text())
        with suppress(psycopg.OperationalError, redis.ConnectionError):
            self._ping()
            return True
        return False

    _user: str | None = None
    _abort = signal.SIGKILL

    def _command(self) -> list[str]:
        raise NotImplementedError

    def _ping(self) -> None:
        raise NotImplementedError


class Postgres(_Backend):
    _user = _USER
    _abort = signal.SIGQUIT  # Unlike SIGKILL, this also stops its children and frees its memory.

    def __init__(self, *, durable: bool = True) -> None:
        """Unless `durable`, it never waits for the disk: quicker, and no basis for a timing."""
        super().__init__()
        self._fsync = "on" if durable else "off"
        if _USER:
            shutil.chown(self.folder, _USER)
        subprocess.run(
            [program("initdb"), "data", "-U", "nextact", "-A", "trust", "-E", "UTF8", "--no-sync"],
            cwd=self.folder,
            user=_USER,
            env={"LC_ALL": "C"},
            check=True,
            capture_output=True,
        )

    def url(self, user: str = "nextact") -> str:
        return f"postgresql://{user}@127.0.0.1:{self.port}/postgres"

    def new_database(self) -> str:
        """The URL of a user with an empty schema, which costs a tenth of a whole database."""
        name = f"user_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE USER {name}; CREATE SCHEMA AUTHORIZATION {name}")
        return self.url(name)

    def _command(self) -> list[str]:
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [program("postgres"), "-D", "data", *address, f"--fsync={self._fsync}"]

    def _ping(self) -> None:
        psycopg.connect(self.url()).close()


class Redis(_Backend):
    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}"

    def _command(self) -> list[str]:
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return [program("redis-server"), *address, "--save", ""]

    def _ping(self) -> None:
        with redis.Redis.from_url(self.url) as client:
            client.ping()
