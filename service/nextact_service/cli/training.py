"""`train`."""

import time
from typing import Annotated

import typer

from nextact_models.dialogue.training import AbstractionKind, Algorithm
from nextact_service import jobs
from nextact_service.cli.context import (
    AsJson,
    DataDir,
    inert,
    load_settings,
    open_database,
    print_json,
    progress_bar,
)
from nextact_service.errors import Problem
from nextact_service.input.parsing import validate
from nextact_service.policies import Promote
from nextact_service.training import requests
from nextact_storage import jobs as store
from nextact_storage.database import Database
from nextact_storage.policies import DEFAULT


def train(
    policy: Annotated[str, typer.Option(help="A new name makes a new policy.")] = DEFAULT,
    algorithm: Algorithm = "bottleneck",
    abstraction: AbstractionKind = "auto",
    state_feature: Annotated[
        list[str] | None, typer.Option(help="A feature that is part of your own state; repeatable.")
    ] = None,
    promote: Annotated[Promote | None, typer.Option(show_default="the policy's setting")] = None,
    since: Annotated[str | None, typer.Option(help="An ISO 8601 date or time.")] = None,
    max_turns: int = 500_000,
    seed: int = 0,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Train a new version from the log. A running server swaps to it."""
    fields = {
        "policy": policy,
        "algorithm": algorithm,
        "abstraction": abstraction,
        "state_features": state_feature or [],
        "promote": promote,
        "since": since,
        "max_turns": max_turns,
        "seed": seed,
    }
    request = validate(requests.TrainingRequest, fields)
    from nextact_service.training.work import work

    settings = load_settings(data_dir=data_dir)
    with open_database(data_dir) as database:
        with database.write() as connection:
            queued = requests.submit(connection, request, time.time())
            job = store.claim(connection, queued, time.time()) or queued
        job = run_here(database, job, work(database, job, settings))
        training = requests.view(database, job)
    if as_json:
        print_json(training)
    if training.status != "succeeded":
        raise Problem(training.error or f"the training was {training.status}")
    if not as_json:
        outcome = "is live" if training.promoted else "is not live"
        print(inert(f"{training.policy}@{training.version} {outcome}: {training.reason}"))


def run_here(database: Database, job: store.Job, work: jobs.Work) -> store.Job:
    """Does a claimed job in this process, under a progress bar. Ctrl-C cancels it."""
    try:
        with progress_bar() as bar:
            task = bar.add_task("starting", total=1.0)
            for step in jobs.run(database, job, work):
                bar.update(task, description=step.stage, completed=step.fraction)
    except KeyboardInterrupt:
        jobs.cancel(database, job.kind, job.id, time.time())
        raise
    return jobs.find(database, job.kind, job.id)
