"""`demo`."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

import typer

_RACING_PACE = 10
"""Dialogues a second at most, which leaves the worker time to train and a person time to watch."""
_RESTING_PACE = 5
_MOST_DIALOGUES = 5_000
_A_LINE = 25

_INTRODUCTION = """
Dashboard: {url}/#/experiments

Simulated customers are writing to a help desk. Apologies and vouchers please them and solve
nothing; the right questions annoy them and lead to the fix. Half get "{control}", the policy as
it ships. Half get "{learner}", which starts as the same policy and is now learning: from {old}
old dialogues of a bot that picked at random, and from each new one.

Mean rating so far, from 1 to 5:"""


def demo(
    port: Annotated[int, typer.Option(min=0, max=65535, show_default="any free one")] = 0,
    seed: Annotated[int, typer.Option(help="Another seed brings other customers.")] = 0,
) -> None:
    """Watch it learn: a throwaway server, and a simulated help desk as an A/B test."""
    from nextact_service.demo import trial
    from nextact_service.demo.throwaway import throwaway_server

    began = time.monotonic()
    typer.echo("Starting a throwaway server. Ctrl-C stops it and deletes its data.")
    with suppress(KeyboardInterrupt), throwaway_server(port) as client:
        trial.learn_from_old_log(client, seed)
        trial.start(client)
        arms = {"learner": trial.LEARNER, "control": trial.CONTROL}
        typer.echo(_INTRODUCTION.format(url=client.base_url, old=trial.OLD_DIALOGUES, **arms))
        typer.echo(_line("dialogues", *arms.values()))
        customers = trial.customers(client, seed)
        for served in _paced(trial.in_step_with_training(client, customers), _RACING_PACE):
            if served % _A_LINE == 0 and _announce(served, trial.standing(client), began):
                break
        typer.echo(f"Customers keep coming. Look around at {client.base_url}, then Ctrl-C.")
        for _ in _paced(customers, _RESTING_PACE):
            pass
        typer.echo("That was the last customer. The dashboard stays up until Ctrl-C.")
        while True:
            time.sleep(60)


def _paced(customers: Iterator[int], a_second: int) -> Iterator[int]:
    began = time.monotonic()
    for served in customers:
        yield served
        if served >= _MOST_DIALOGUES:
            return
        time.sleep(max(began + 1 / a_second - time.monotonic(), 0.0))
        began = time.monotonic()


def _announce(served: int, experiment: dict[str, Any], began: float) -> bool:
    """Prints how the experiment stands, and returns whether that is final."""
    ratings = [arm["metrics"]["rating"]["value"] for arm in experiment["arms"]]
    typer.echo(_line(str(served), *("-" if each is None else f"{each:.2f}" for each in ratings)))
    if experiment["winner"]:
        seconds = time.monotonic() - began
        typer.secho(f"\nWinner: {experiment['winner']}, after {seconds:.0f} seconds", bold=True)
    elif experiment["status"] == "running":
        return False
    typer.echo(experiment["summary"])
    return True


def _line(*cells: str) -> str:
    return "".join(f"{cell:>11}" for cell in cells)
