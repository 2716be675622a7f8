"""Two API replicas and two workers, as processes of their own, on PostgreSQL and Redis."""

import os
import signal
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.server import COMMAND, Server, environment, wait_for


class Worker:
    """A real `nextact worker`. Settings are keywords, as for a `Server`."""

    def __init__(self, log: Path, **settings: object) -> None:
        self.log, self.settings = log, settings

    def start(self) -> Worker:
        with self.log.open("ab") as log:
            self._logged_before = log.tell()
            self.process = subprocess.Popen(
                [*COMMAND, "worker"],
                env=environment(**self.settings),
                cwd=self.log.parent,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    def wait_until_working(self) -> None:
        wait_for(self._is_working, pause=0.2)

    def _is_working(self) -> bool:
        said = self.log.read_bytes()[self._logged_before :].decode()
        if self.process.poll() is not None:
            raise RuntimeError(f"the worker exited: {said}")
        return "this worker" in said

    def kill(self) -> None:
        """`kill -9` to the worker and its job."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


@dataclass
class Deployment:
    replicas: list[Server]
    workers: list[Worker]


@contextmanager
def deployed(folder: Path, **settings: object) -> Iterator[Deployment]:
    """Starts all four at once, so that they race to migrate the database."""
    deployment = Deployment(
        [Server(folder, ["--no-worker"], **settings) for _ in range(2)],
        [Worker(folder / f"worker-{number}.log", **settings) for number in range(2)],
    )
    with ExitStack() as stack:
        for worker in deployment.workers:
            stack.callback(worker.start().kill)
        for replica in deployment.replicas:
            stack.callback(replica.stop)
        with ThreadPoolExecutor() as pool:
            list(pool.map(Server.start, deployment.replicas))
        for worker in deployment.workers:
            worker.wait_until_working()
        yield deployment


def main_process(part: Server | Worker) -> psutil.Process:
    """The one that does the work: a worker itself, or a server's first API process."""
    return psutil.Process(part.process.pid) if isinstance(part, Worker) else spawned(part)[0]


def spawned(server: Server) -> list[psutil.Process]:
    """Its API processes and then its worker, unless one has been replaced."""
    found = psutil.Process(server.process.pid).children()
    return sorted(found, key=lambda child: (child.create_time(), child.pid))


def megabytes(process: psutil.Process) -> float:
    return process.memory_info().rss / 2**20
