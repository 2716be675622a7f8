"""A real server on a temporary folder, which goes when the demo does."""

import multiprocessing
import signal
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

import httpx2

from nextact_service import children, supervisor
from nextact_service.errors import Problem
from nextact_service.settings import Settings

_STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


@contextmanager
def throwaway_server(port: int) -> Iterator[httpx2.Client]:
    """A client of the server, once it is ready. Any signal to stop raises `KeyboardInterrupt`."""
    for number in _STOP_SIGNALS:
        signal.signal(number, _interrupt)
    with tempfile.TemporaryDirectory(prefix="nextact-demo-") as folder:
        # Defaults alone: the environment may name a real database, which must not get these logs.
        settings = Settings.model_construct(port=port, data_dir=Path(folder))
        with closing(settings.connect()) as database:
            database.migrate()
        with supervisor.bind(settings) as listener:
            url = f"http://{settings.host}:{listener.getsockname()[1]}"
            context = multiprocessing.get_context("spawn")
            server = context.Process(target=_serve, args=(settings, listener))
            server.start()
        try:
            with httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
                _wait_until_ready(client, server)
                yield client
        finally:
            _ignore_signals()
            server.terminate()
            server.join()


def _interrupt(*_: object) -> None:
    # A second Ctrl-C must not cut the cleaning up short.
    _ignore_signals()
    raise KeyboardInterrupt


def _ignore_signals() -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _serve(settings: Settings, listener: socket.socket) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    children.settle_in()
    supervisor.supervise(settings, listener, worker=True)


def _wait_until_ready(client: httpx2.Client, server: BaseProcess) -> None:
    while server.is_alive():
        with suppress(httpx2.TransportError):
            if client.get("/readyz").is_success:
                return
        time.sleep(0.1)
    raise Problem("the demo's server did not start; the log above has the cause")
