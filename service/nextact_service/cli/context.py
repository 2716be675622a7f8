"""What the commands share: settings, the database, and how they print."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer
from pydantic import BaseModel, ValidationError
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from nextact_service.encoders import adopt_encoder
from nextact_service.errors import Invalid
from nextact_service.settings import Settings
from nextact_storage.database import Database

DataDir = Annotated[
    Path | None,
    typer.Option(
        help="SQLite's folder, unless NEXTACT_DATABASE_URL is set.",
        show_default=".nextact",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))}


def load_settings(**flags: Any) -> Settings:
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        causes = {f"NEXTACT_{each['loc'][0]}".upper(): each["msg"] for each in error.errors()}
        raise Invalid.fields(causes) from None


@contextmanager
def open_database(data_dir: Path | None) -> Iterator[Database]:
    settings = load_settings(data_dir=data_dir)
    with closing(settings.connect()) as database:
        database.migrate()
        if settings.encoder:
            adopt_encoder(database, settings.encoder, time.time())
        yield database


def pass_on(context: typer.Context, data_dir: Path | None, as_json: bool) -> None:
    """Lets the shared options come before a subcommand as well as after it."""
    shared = {"data_dir": data_dir, "as_json": as_json}
    context.default_map = {context.invoked_subcommand or "": shared}


def inert(text: object) -> str:
    """Users' text, with nothing left in it that a terminal would obey."""
    return str(text).translate(_CONTROLS)


def console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def print_json(value: object) -> None:
    fields = value.model_dump(mode="json") if isinstance(value, BaseModel) else value
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(fields)) + b"\n")


def progress_bar() -> Progress:
    """Drawn on standard error, and only at a terminal."""
    errors = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:-1], TimeElapsedColumn())
    return Progress(
        *columns,
        console=errors,
        transient=True,
        disable=not errors.is_terminal,
        redirect_stdout=False,
    )
