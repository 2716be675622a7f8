"""`policies`."""

import time
from typing import Annotated

import typer
from rich.table import Table

from nextact_service import policies
from nextact_service.cli.context import (
    AsJson,
    DataDir,
    console,
    inert,
    open_database,
    pass_on,
    print_json,
)
from nextact_service.policies import PolicyView
from nextact_storage.policies import DEFAULT

app = typer.Typer(help="List policies, show one, promote a version or roll back.")
Name = Annotated[str, typer.Argument(help="The policy.")]


@app.callback(invoke_without_command=True)
def main(context: typer.Context, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    pass_on(context, data_dir, as_json)
    if not context.invoked_subcommand:
        list_(data_dir, as_json)


@app.command("list")
def list_(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """List the policies."""
    with open_database(data_dir) as database:
        listed = policies.list_policies(database)
    if as_json:
        return print_json(listed)
    table = Table("policy", "live", "versions", "learning", box=None)
    for each in listed.policies:
        ways = [way for way in ("online", "retrain", "held") if getattr(each, way)]
        learning = "built in" if each.built_in else ", ".join(ways) or "off"
        table.add_row(inert(each.name), str(each.live), str(len(each.versions)), learning)
    return console().print(table)


@app.command()
def show(name: Name = DEFAULT, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Show a policy's versions. With --json, their reports too."""
    with open_database(data_dir) as database:
        _print(policies.read_policy(database, name), as_json)


@app.command()
def promote(
    name: Name,
    version: Annotated[int, typer.Argument(min=0)],
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Make a version live."""
    with open_database(data_dir) as database:
        _print(policies.promote(database, name, version, time.time()), as_json)


@app.command()
def rollback(name: Name = DEFAULT, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Go back to the version before, and hold automatic promotion."""
    with open_database(data_dir) as database:
        _print(policies.roll_back(database, name, time.time()), as_json)


def _print(policy: PolicyView, as_json: bool) -> None:
    if as_json:
        return print_json(policy)
    print(inert(f"{policy.name}@{policy.live} is live"))
    reasons = {each.version: f"{each.action}: {each.reason}" for each in policy.promotions}
    table = Table("version", "trained", "algorithm", "last decision", box=None)
    for each in policy.versions:
        trained = f"{each.created_at:%Y-%m-%d %H:%M}"
        table.add_row(str(each.version), trained, each.request["algorithm"], reasons[each.version])
    return console().print(table) if policy.versions else None
