"""`train`."""

from typing import Annotated

import typer

from nextact_models.dialogue.training import AbstractionKind, Algorithm
from nextact_service.cli.context import (
    AsJson,
    DataDir,
    inert,
    open_database,
    print_json,
)
from nextact_service.cli.jobs import run_here
from nextact_service.errors import Problem
from nextact_service.input.parsing import validate
from nextact_service.jobs import MAX_TURNS
from nextact_service.policies import Promote
from nextact_service.training import requests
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
    max_turns: int = MAX_TURNS,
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

    with open_database(data_dir) as database:
        training = requests.view(database, run_here(database, requests.submit, request, work))
    if as_json:
        print_json(training)
    if training.status != "succeeded":
        raise Problem(training.error or f"the training was {training.status}")
    if not as_json:
        outcome = "is live" if training.promoted else "is not live"
        print(inert(f"{training.policy}@{training.version} {outcome}: {training.reason}"))
