"""`select`."""

import sys
import time
from typing import Annotated, Any

import typer
from rich.table import Table

from nextact_service import selecting
from nextact_service.cli.context import AsJson, DataDir, console, inert, open_database, print_json
from nextact_service.errors import Invalid
from nextact_service.experiments.routing import Route
from nextact_service.input.parsing import MAX_BYTES, parse_json, too_large, validate
from nextact_storage.log.appending import append


def select(
    message: Annotated[
        list[str] | None,
        typer.Option("--message", "-m", help="The history, by turns, ending with the user's."),
    ] = None,
    candidate: Annotated[
        list[str] | None, typer.Option("--candidate", "-c", help="A reply; repeatable.")
    ] = None,
    policy: Annotated[str | None, typer.Option(help="A name, or name@version.")] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Pick a reply.

    With --candidate it takes the best and logs nothing. Without, it reads a select request from
    standard input, and does just what POST /v1/select does.
    """
    fields = _from_flags(message or [], candidate) if candidate else _from_input()
    if policy and isinstance(fields, dict):
        fields["policy"] = policy
    request = validate(selecting.SelectRequest, fields)
    from nextact_service.serving.catalog import Catalog

    with open_database(data_dir) as database:
        catalog = Catalog(database)
        catalog.refresh()
        ids = selecting.identify(request, time.time())
        route = Route(request.policy)
        if request.policy is None:
            route = catalog.router.load(ids[1], request.user_id)
        question = selecting.ask(request, ids, catalog.load(route.policy), route)
        [decision] = selecting.decide([question], time.time())
        receipt = None
        if not request.dry_run:
            with database.write() as connection:
                [receipt] = append(connection, [decision], time.time())
    answer = selecting.answer(question, decision, receipt)
    if as_json:
        return print_json(answer)
    table = Table("", "value", "±", "candidate", box=None)
    for index, (each, score) in enumerate(zip(question.candidates, answer["scores"], strict=True)):
        numbers = f"{score['value']:.2f}", f"{score['uncertainty']:.2f}"
        table.add_row("→" * (index == answer["index"]), *numbers, inert(each.text or each.source))
    return console().print(table)


def _from_flags(messages: list[str], candidates: list[str]) -> dict[str, Any]:
    history = [
        {"role": "user" if (len(messages) - number) % 2 else "assistant", "content": content}
        for number, content in enumerate(messages)
    ]
    return {"messages": history, "candidates": candidates, "explore": False, "dry_run": True}


def _from_input() -> Any:
    data = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(MAX_BYTES + 1)
    if not data.strip():
        raise Invalid("give --candidate, or a select request as JSON on standard input")
    if len(data) > MAX_BYTES:
        raise too_large("the request")
    return parse_json(data)
