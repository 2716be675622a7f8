"""`evaluate`."""

from typing import Annotated

import typer
from rich.table import Table

from nextact_service.cli.context import (
    AsJson,
    DataDir,
    console,
    inert,
    open_database,
    print_json,
)
from nextact_service.cli.jobs import run_here
from nextact_service.errors import Problem
from nextact_service.evaluations import requests
from nextact_service.evaluations.requests import PolicyReport
from nextact_service.input.parsing import validate
from nextact_service.jobs import MAX_TURNS


def evaluate(
    policies: Annotated[
        list[str] | None, typer.Argument(help="NAME or NAME@VERSION.", show_default="default first")
    ] = None,
    policy: Annotated[list[str] | None, typer.Option(help="The same; repeatable.")] = None,
    since: Annotated[str | None, typer.Option(help="An ISO 8601 date or time.")] = None,
    max_turns: int = MAX_TURNS,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Estimate from the log what policies are worth, without serving them."""
    named = [*(policies or ()), *(policy or ())]
    fields = {"since": since, "max_turns": max_turns} | ({"policies": named} if named else {})
    request = validate(requests.EvaluationRequest, fields)
    from nextact_service.evaluations.work import work

    with open_database(data_dir) as database:
        evaluation = requests.view(run_here(database, requests.submit, request, work))
    if as_json:
        print_json(evaluation)
    if evaluation.report is None:
        raise Problem(evaluation.error or f"the evaluation was {evaluation.status}")
    for name, report in () if as_json else evaluation.report.items():
        _print(name, report)


def _print(name: str, report: PolicyReport) -> None:
    from nextact_models.evaluation.intervals import Interval

    unit = "reply" if report.basis == "labels" else "dialogue"
    value = f"{Interval(report.value, report.low, report.high)} a {unit}"
    print(inert(f"{name}: {f'no value: {report.reason}' if report.reason else value}"))
    if report.estimators:
        print(f"  {report.dialogues:,} dialogues; {report.held_out}")
        table = Table(" estimator", "value (95% interval)", "effective sample", box=None)
        for estimator, each in report.estimators.items():
            interval = str(Interval(each.value, each.low, each.high))
            table.add_row(f" {estimator}", interval, f"{each.effective_sample_size:,.0f}")
        console().print(table)
