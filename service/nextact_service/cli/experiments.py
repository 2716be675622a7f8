"""`experiments`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from nextact_models.evaluation.intervals import PLANNED_UNITS
from nextact_service.cli.context import (
    AsJson,
    DataDir,
    console,
    inert,
    load_settings,
    open_database,
    pass_on,
    print_json,
)
from nextact_service.errors import Invalid
from nextact_service.experiments import requests
from nextact_service.input.parsing import validate
from nextact_storage.experiments import Unit

if TYPE_CHECKING:
    from nextact_service.experiments.views import ExperimentView

app = typer.Typer(help="List experiments, or start, show, ramp or stop one.")
Name = Annotated[str, typer.Argument(help="The experiment.")]


@app.callback(invoke_without_command=True)
def main(context: typer.Context, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    pass_on(context, data_dir, as_json)
    if not context.invoked_subcommand:
        list_(data_dir, as_json)


@app.command("list")
def list_(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """List the latest experiments."""
    from nextact_service.experiments import views

    window = load_settings().outcome_window_hours
    with open_database(data_dir) as database:
        listed = views.latest(database, 200, window, time.time())
    if as_json:
        return print_json(listed)
    table = Table("experiment", "status", "dialogues", "result", box=None)
    for each in listed.experiments:
        dialogues = sum(arm.dialogues for arm in each.arms)
        table.add_row(inert(each.name), each.status, f"{dialogues:,}", inert(each.summary))
    return console().print(table)


@app.command()
def start(
    name: Name,
    arms: Annotated[list[str], typer.Argument(help="[NAME:]POLICY[=WEIGHT], the control first.")],
    unit: Unit = "dialogue",
    guardrail: Annotated[
        float | None, typer.Option(help="Stop an arm that is this much worse than the control.")
    ] = None,
    planned_units: int = PLANNED_UNITS,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Start an experiment, as in: start x first default=3."""
    fields = {
        "name": name,
        "unit": unit,
        "arms": [_arm(each) for each in arms],
        "guardrail": None if guardrail is None else {"margin": guardrail},
        "planned_units": planned_units,
    }
    with open_database(data_dir) as database:
        requests.start(database, validate(requests.ExperimentRequest, fields), time.time())
    show(name, data_dir, as_json)


@app.command()
def show(name: Name, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Show an experiment's results."""
    from nextact_service.experiments import views

    window = load_settings().outcome_window_hours
    with open_database(data_dir) as database:
        view = views.read(database, name, window, time.time())
    return print_json(view) if as_json else _print(view)


@app.command()
def ramp(
    name: Name,
    weights: Annotated[list[str], typer.Argument(help="ARM=WEIGHT. The others keep theirs.")],
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Change weights. Those who have an arm keep it."""
    _change(name, {"weights": dict(map(_weighted, weights))}, data_dir, as_json)


@app.command()
def stop(
    name: Name,
    serve: Annotated[
        str | None, typer.Option(help="The arm to serve.", show_default="the default policy")
    ] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """End an experiment, and give one arm all the traffic."""
    _change(name, {"status": "stopped", "serve": serve}, data_dir, as_json)


def _change(name: str, fields: dict[str, Any], data_dir: Path | None, as_json: bool) -> None:
    with open_database(data_dir) as database:
        requests.change(database, name, validate(requests.ExperimentChange, fields))
    show(name, data_dir, as_json)


def _arm(text: str) -> dict[str, Any]:
    named, weight = _weighted(text if "=" in text else f"{text}=1")
    name, _, policy = named.rpartition(":")
    return {"name": name or None, "policy": policy, "weight": weight}


def _weighted(text: str) -> tuple[str, float]:
    name, _, weight = text.rpartition("=")
    try:
        return name, float(weight)
    except ValueError:
        raise Invalid.fields({text: "must end in = and a number"}) from None


def _print(view: ExperimentView) -> None:
    print(inert(f"{view.name} is {view.status}, by {view.unit}. {view.summary}"))
    if view.reason:
        print(inert(f"Serving {view.serve or 'the default policy'}; {view.reason}."))
    for alarm in view.alarms:
        print(inert(f"Alarm: {alarm.detail}"))
    table = Table("", *(inert(arm.name) for arm in view.arms), box=None)
    table.add_row("weight", *(f"{arm.weight:g}" for arm in view.arms))
    for count in ("units", "dialogues", "counted", "rated"):
        table.add_row(count, *(f"{getattr(arm, count):,}" for arm in view.arms))
    for metric in view.arms[0].metrics:
        table.add_row(metric, *(str(arm.metrics[metric]) for arm in view.arms))
    table.add_row("difference", *(str(arm.difference or "control") for arm in view.arms))
    console().print(table)
