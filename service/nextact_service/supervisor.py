"""`nextact serve`: holds the port, and keeps the API processes and the worker running."""

import gc
import multiprocessing
import os
import resource
import signal
import socket
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

import structlog

from nextact_service import children
from nextact_service.api.access import is_loopback
from nextact_service.errors import Problem
from nextact_service.settings import Settings

_log = structlog.get_logger()
_STOP_SECONDS = 15.0
_QUICK_DEATHS = 5
_QUICK_SECONDS = 30.0
_OPEN_FILES = 10_240


def bind(settings: Settings) -> socket.socket:
    """Reserves the port. It refuses connections until an API process is ready to answer them."""
    host, port = settings.host, settings.port
    if not (is_loopback(host) or settings.has_key):
        raise Problem(
            f"refusing to listen on {host} without a key: set NEXTACT_ADMIN_KEY, and "
            "NEXTACT_API_KEY for your bot, to long random strings"
        )
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise Problem(f"cannot listen on {host}:{port}: {error.strerror}") from None
    return listener


def supervise(settings: Settings, listener: socket.socket, *, worker: bool) -> None:
    """Runs until SIGTERM or SIGINT."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The API processes add up their metrics through files.
    counters = tempfile.TemporaryDirectory(prefix="nextact-metrics-")
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = counters.name
    running: dict[int, tuple[_Role, BaseProcess]] = {}
    try:
        waiting = _roles(settings, listener, worker=worker)
        while True:
            for role in waiting:
                process = role.start()
                running[process.sentinel] = (role, process)
            ended = wait(list(running))
            waiting = [_mourn(*running.pop(key)) for key in list(running) if key in ended]
    except KeyboardInterrupt:
        pass
    finally:
        listener.close()
        _stop([process for _, process in running.values()])
        counters.cleanup()


@dataclass
class _Role:
    name: str
    run: Callable[[], None]
    started: float = 0.0
    quick_deaths: int = 0

    def start(self) -> BaseProcess:
        process = multiprocessing.get_context("fork").Process(target=self._run, name=self.name)
        process.start()
        self.started = time.monotonic()
        return process

    def _run(self) -> None:
        # Ctrl-C reaches every process of the group, but it is the parent's to act on.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        children.settle_in()
        self.run()


def _roles(settings: Settings, listener: socket.socket, *, worker: bool) -> list[_Role]:
    """Loads the libraries once. Children are forks, so they share them and restart at once."""
    from nextact_service.api.process import serve
    from nextact_service.worker.loop import work

    def run_api() -> None:
        allow_connections()
        serve(settings, listener)

    def run_worker() -> None:
        listener.close()
        os.nice(5)  # When the two share a core, serving goes first.
        work(settings)

    gc.freeze()
    roles = [_Role("api", run_api) for _ in range(settings.workers)]
    return [*roles, _Role("worker", run_worker)] if worker else roles


def _mourn(role: _Role, process: BaseProcess) -> _Role:
    process.join()
    _log.warning("restarting a process that died", role=role.name, exit_code=process.exitcode)
    crashed = process.exitcode == 1 and time.monotonic() - role.started < _QUICK_SECONDS
    role.quick_deaths = role.quick_deaths + 1 if crashed else 0
    if role.name == "api" and role.quick_deaths >= _QUICK_DEATHS:
        raise Problem("the API process keeps failing at its start; the log above has the cause")
    time.sleep(0.2)
    return role


def _stop(processes: list[BaseProcess]) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    for process in processes:
        process.terminate()
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()


def allow_connections() -> None:
    """The usual limit of 1,024 open files would be met before an overload could be refused."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        most = hard if 0 <= hard < _OPEN_FILES else _OPEN_FILES
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
