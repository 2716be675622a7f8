"""`serve` and `worker`."""

import time
from contextlib import closing, suppress
from typing import Annotated

import structlog
import typer

from nextact_service.cli.context import DataDir, load_settings
from nextact_service.encoders import adopt_encoder
from nextact_service.errors import Problem
from nextact_service.settings import Settings
from nextact_storage import processes
from nextact_storage.schema import is_ours


def serve(
    host: Annotated[
        str | None, typer.Option(help="Any but loopback needs a key.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[int | None, typer.Option(show_default="8000")] = None,
    data_dir: DataDir = None,
    workers: Annotated[int | None, typer.Option(help="API processes.", show_default="1")] = None,
    worker: Annotated[bool, typer.Option(help="Also run the worker, which learns.")] = True,
) -> None:
    """Serve the API."""
    from nextact_service import supervisor

    settings = load_settings(host=host, port=port, data_dir=data_dir, workers=workers)
    listener = supervisor.bind(settings)
    _migrate(settings)
    name = f"[{settings.host}]" if ":" in settings.host else settings.host
    structlog.get_logger().info("starting", url=f"http://{name}:{listener.getsockname()[1]}")
    supervisor.supervise(settings, listener, worker=worker)


def worker(
    data_dir: DataDir = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only check that one is alive on this host.")
    ] = False,
) -> None:
    """Run a worker: it learns online, and runs trainings."""
    settings = load_settings(data_dir=data_dir)
    if check:
        _check_worker(settings)
        return
    _migrate(settings)
    from nextact_service.worker.loop import work

    with suppress(KeyboardInterrupt):
        work(settings)


def _check_worker(settings: Settings) -> None:
    with closing(settings.connect()) as database, database.read() as connection:
        live = processes.live_processes(connection, time.time()) if is_ours(connection) else []
    if not any(each.role == "worker" and processes.is_local(each) for each in live):
        raise Problem("no worker on this host has been heard from lately")


def _migrate(settings: Settings) -> None:
    with closing(settings.connect()) as database:
        database.migrate()
        adopt_encoder(database, settings.encoder, time.time())
