"""A real `nextact serve` on a throwaway folder, for benchmarks and tests to drive."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2

COMMAND = (sys.executable, "-m", "nextact_service")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def environment(**settings: object) -> dict[str, str]:
    """This process's variables, with these settings in place of any of its own."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("NEXTACT_")
    }
    return inherited | {f"NEXTACT_{name.upper()}": str(value) for name, value in settings.items()}


def wait_for[T](attempt: Callable[[], T], seconds: float = 120.0, pause: float = 0.02) -> T:
    """The first truthy result."""
    deadline = time.monotonic() + seconds
    while not (result := attempt()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{attempt} did not come true in {seconds:g} s")
        time.sleep(pause)
    return result


class Server:
    """Settings are keywords, as in `Server(folder, idle_minutes=1)`."""

    def __init__(self, folder: Path, flags: Sequence[str] = (), **settings: object) -> None:
        self.folder, self.flags = folder, flags
        self.port = free_port()
        self.settings: Mapping[str, object] = {"data_dir": folder, "port": self.port, **settings}
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / f"serve-{self.port}.log"
        self.client = httpx2.Client(base_url=self.url, timeout=120, trust_env=False)

    def start(self) -> Server:
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "serve", *self.flags],
                env=environment(**self.settings),
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_for(self._is_ready, pause=0.05)
        return self

    def stop(self) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(20)
        self.kill()
        self.client.close()

    def kill(self) -> None:
        """`kill -9` to the server and all of its children."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def _is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"the server exited: {self.log.read_text()}")
        with suppress(httpx2.TransportError):
            return self.client.get("/readyz").status_code == 200
        return False


@contextmanager
def running(flags: Sequence[str] = (), **settings: object) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="nextact-") as folder:
        server = Server(Path(folder), flags, **settings)
        try:
            yield server.start()
        finally:
            server.stop()


@contextmanager
def serving(**settings: object) -> Iterator[httpx2.Client]:
    with running(**settings) as server:
        yield server.client


def wait_settled(client: httpx2.Client, seconds: float = 900.0) -> None:
    wait_for(lambda: client.get("/v1/status").raise_for_status().json()["settled"], seconds, 0.05)


def train(client: httpx2.Client, seconds: float = 900.0, **request: object) -> dict[str, Any]:
    """Asks for a training, and returns it once it has ended, well or badly."""
    job = client.post("/v1/trainings", json=request).raise_for_status().json()

    def ended() -> dict[str, Any]:
        seen = client.get(f"/v1/trainings/{job['id']}").raise_for_status().json()
        return {} if seen["status"] in ("queued", "running") else seen

    return wait_for(ended, seconds, 0.1)
