"""Runs jobs, one at a time, each in a niced process of its own."""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from importlib import import_module
from multiprocessing.process import BaseProcess

import structlog

from nextact_service import children
from nextact_service.evaluations import requests as evaluations
from nextact_service.jobs import run
from nextact_service.settings import Settings
from nextact_service.training import requests as trainings
from nextact_storage import jobs
from nextact_storage.database import Database, Unavailable
from nextact_storage.jobs import Job

_log = structlog.get_logger()
_WORK = {
    trainings.KIND: "nextact_service.training.work",
    evaluations.KIND: "nextact_service.evaluations.work",
}
"""The module of each kind's `work`. They load torch, which the worker itself does without."""


class Runner:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._running: tuple[Job, BaseProcess] | None = None
        # Jobs fork from a process that has loaded torch once, so each starts at once.
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload([__name__, *_WORK.values()])
        self._loading = threading.Thread(target=self._load, name="job-loader", daemon=True)

    def step(self, now: float) -> None:
        if self._running:
            self._look_in(*self._running)
            return
        with self._database.read() as connection:
            job = jobs.next_job(connection, now)
        if not (job and self._is_loaded()):
            return
        with self._database.write() as connection:
            job = jobs.claim(connection, job, now)
        if job:
            _log.info("starting a job", job=job.id, kind=job.kind, policy=job.subject)
            process = self._context.Process(target=_run, args=(self._settings, job), daemon=True)
            process.start()
            self._running = (job, process)

    def close(self) -> None:
        if self._running:
            self._end(*self._running)

    def _is_loaded(self) -> bool:
        """Loading takes seconds, in which learning must go on and no lease may be running out."""
        if self._loading.ident is None:
            self._loading.start()
        return not self._loading.is_alive()

    def _load(self) -> None:
        idle = self._context.Process(daemon=True)
        idle.start()
        idle.join()

    def _look_in(self, job: Job, process: BaseProcess) -> None:
        with self._database.read() as connection:
            stored = jobs.read_job(connection, job.id)
        held = stored is not None and stored.status == "running" and stored.owner == job.owner
        if not (held and process.is_alive()):
            self._end(job, process)
            _log.info("a job ended", job=job.id, status=stored and stored.status)

    def _end(self, job: Job, process: BaseProcess) -> None:
        """Only a death counts against the job: a process that meets an outage exits with 0.

        The process is kept until the release is written, so that an outage only delays it.
        """
        with self._database.write() as connection:
            jobs.release(connection, job, blameless=not process.exitcode)
        process.kill()
        process.join()
        process.close()
        self._running = None


def _run(settings: Settings, job: Job) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(10)
    children.settle_in()
    database = settings.connect()
    with suppress(Unavailable):
        for _ in run(database, job, import_module(_WORK[job.kind]).work(database, job, settings)):
            pass
