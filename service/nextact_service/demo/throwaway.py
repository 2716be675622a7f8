"""A real server on a temporary folder, which goes when the demo does."""

import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

import httpx2

from nextact_service import children, supervisor
from nextact_service.errors import Problem
from nextact_service.settings import Settings

_FROM_TERMINAL = [getattr(signal, name) for name in ("SIGINT", "SIGHUP") if hasattr(signal, name)]
_STOPS = [*_FROM_TERMINAL, signal.SIGTERM]


@contextmanager
def throwaway_server(port: int) -> Iterator[httpx2.Client]:
    """A client of the server, once it is ready. Any signal to stop raises `KeyboardInterrupt`."""
    _handle(_STOPS, _interrupt)
    with tempfile.TemporaryDirectory(prefix="nextact-demo-") as folder:
        # Defaults alone: the environment may name a real database, which must not get these logs.
        settings = Settings.model_construct(port=port, data_dir=Path(folder))
        log = settings.data_dir / "server.log"
        log.touch()
        with closing(settings.connect()) as database:
            database.migrate()
        with supervisor.bind(settings) as listener:
            url = f"http://{settings.host}:{listener.getsockname()[1]}"
            server = _start(settings, listener, log)
        try:
            with httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
                _wait_until_ready(client, server)
                yield client
        except httpx2.HTTPError as error:
            sys.stderr.write(log.read_text(encoding="utf-8"))
            raise Problem(f"the demo's server failed: {error}".splitlines()[0]) from None
        finally:
            _handle(_STOPS, signal.SIG_IGN)
            server.terminate()
            server.join()


def _handle(signals: Iterable[int], handler: Callable[..., None] | signal.Handlers) -> None:
    for number in signals:
        signal.signal(number, handler)


def _interrupt(*_: object) -> None:
    # A second Ctrl-C must not cut the cleaning up short.
    _handle(_STOPS, signal.SIG_IGN)
    raise KeyboardInterrupt


def _start(settings: Settings, listener: socket.socket, log: Path) -> BaseProcess:
    """The terminal signals the whole group. Children are born ignoring it, to stop in order."""
    context = multiprocessing.get_context("spawn")
    server = context.Process(target=_serve, args=(settings, listener, log))
    _handle(_FROM_TERMINAL, signal.SIG_IGN)
    server.start()
    _handle(_FROM_TERMINAL, _interrupt)
    return server


def _serve(settings: Settings, listener: socket.socket, log: Path) -> None:
    with log.open("ab") as file:
        os.dup2(file.fileno(), sys.stderr.fileno())
    children.settle_in()
    supervisor.supervise(settings, listener, worker=True)


def _wait_until_ready(client: httpx2.Client, server: BaseProcess) -> None:
    while server.is_alive():
        with suppress(httpx2.TransportError):
            if client.get("/readyz").is_success:
                return
        time.sleep(0.1)
    raise httpx2.ConnectError("it did not start")
