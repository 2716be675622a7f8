"""The `nextact` command."""

import sys

import typer

from nextact_service import children, logging_
from nextact_service.cli import (
    backups,
    demo,
    evaluating,
    experiments,
    exporting,
    importing,
    policies,
    running,
    selecting,
    training,
)
from nextact_service.cli.context import inert
from nextact_service.errors import Problem
from nextact_storage.database import Unavailable
from nextact_storage.schema import UnknownSchema

app = typer.Typer(
    help="Picks the reply that leads to the best whole conversation, and learns from what follows.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(running.serve)
app.command()(running.worker)
app.command()(demo.demo)
app.command("import")(importing.import_)
app.command()(exporting.export)
app.command()(training.train)
app.command()(selecting.select)
app.command()(evaluating.evaluate)
app.command()(backups.backup)
app.command()(backups.restore)
app.add_typer(policies.app, name="policies")
app.add_typer(experiments.app, name="experiments")


def main() -> None:
    children.use_one_thread()
    logging_.configure()
    try:
        app(prog_name="nextact")
    except Unavailable as error:
        sys.exit(inert(f"nextact: the database is unavailable: {error}"))
    except (Problem, UnknownSchema, OSError) as error:
        sys.exit(inert(f"nextact: {error}"))
