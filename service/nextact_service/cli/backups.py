"""`backup` and `restore`."""

import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from nextact_service.cli.context import AsJson, DataDir, load_settings, print_json, progress_bar
from nextact_service.errors import Problem
from nextact_storage.copying import Occupied, copy
from nextact_storage.database import Database
from nextact_storage.log.head import read_head
from nextact_storage.schema import is_intact, is_ours


def backup(
    file: Annotated[Path, typer.Argument(help="A new file to write.")],
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Save the whole database, as it stands at one moment, to one file. It may be in use."""
    if file.exists():
        raise Problem(f"{file} exists already")
    with (
        closing(load_settings(data_dir=data_dir).connect()) as source,
        tempfile.TemporaryDirectory(dir=file.parent, prefix=".nextact-") as folder,
    ):
        _check_exists(source)
        source.migrate()
        with closing(Database.in_folder(Path(folder))) as target:
            target.migrate()
            turns = _copy(source, target)
        assert target.path is not None
        target.path.chmod(0o600)
        target.path.rename(file)
    _report(turns, "saved", as_json)


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `nextact backup` wrote.")],
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Fill an empty database, SQLite or PostgreSQL, from a backup of either."""
    # The copy is what gets migrated, so that a backup from an earlier release stays as it is.
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Database.in_folder(Path(folder))) as source,
    ):
        assert source.path is not None
        for suffix in ("", "-wal") if Path(f"{file}-wal").exists() else ("",):
            shutil.copyfile(f"{file}{suffix}", f"{source.path}{suffix}")
        if not is_intact(source.engine):
            raise Problem(f"{file} is damaged, or is not a backup of nextact")
        source.migrate()
        with closing(load_settings(data_dir=data_dir).connect()) as target:
            target.migrate()
            turns = _copy(source, target)
    _report(turns, "restored", as_json)


def _check_exists(database: Database) -> None:
    """A scheduled backup that looks in the wrong place must fail, not save an empty database."""
    if database.path and not database.path.exists():
        raise Problem(f"there is no database in {database.path.parent}")
    with database.read() as connection:
        if not is_ours(connection):
            raise Problem("the database holds nothing of nextact's")


def _copy(source: Database, target: Database) -> int:
    try:
        with progress_bar() as bar:
            task = bar.add_task("copying", total=1.0)
            for share in copy(source, target, time.time()):
                bar.update(task, completed=share)
    except Occupied as error:
        raise Problem(f"cannot restore: {error}") from None
    with target.read() as connection:
        return read_head(connection).turns


def _report(turns: int, verb: str, as_json: bool) -> None:
    return print_json({"turns": turns}) if as_json else print(f"{turns} turns {verb}")
