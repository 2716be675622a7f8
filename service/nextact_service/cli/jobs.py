"""Runs a job in the command's own process."""

import time
from collections.abc import Callable

from sqlalchemy import Connection

from nextact_service import jobs
from nextact_service.cli.context import load_settings, progress_bar
from nextact_storage.database import Database
from nextact_storage.jobs import Job, claim


def run_here[Request: jobs.JobRequest](
    database: Database,
    submit: Callable[[Connection, Request, float], Job],
    request: Request,
    work: jobs.Start,
) -> Job:
    """Claims it as it is queued, so that no worker takes it. Ctrl-C cancels it."""
    with database.write() as connection:
        queued = submit(connection, request, time.time())
        job = claim(connection, queued, time.time()) or queued
    try:
        with progress_bar() as bar:
            task = bar.add_task("starting", total=1.0)
            for step in jobs.run(database, job, work(database, job, load_settings())):
                bar.update(task, description=step.stage, completed=step.fraction)
    except KeyboardInterrupt:
        jobs.cancel(database, job.kind, job.id, time.time())
        raise
    return jobs.find(database, job.kind, job.id)
