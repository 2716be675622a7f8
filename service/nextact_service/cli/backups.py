"""`backup` and `restore`."""

import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from nextact_service.cli.context import AsJson, DataDir, open_database, print_json, progress_bar
from nextact_service.errors import Problem
from nextact_storage.copying import Occupied, copy
from nextact_storage.database import Database
from nextact_storage.log.head import read_head
from nextact_storage.schema import is_ours


def backup(
    file: Annotated[Path, typer.Argument(help="A new file to write.")],
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Save the whole database, as it stands at one moment, to one file. It may be in use."""
    if file.exists():
        raise Problem(f"{file} exists already")
    with (
        open_database(data_dir, create=False) as source,
        tempfile.TemporaryDirectory(dir=file.parent, prefix=".nextact-") as folder,
    ):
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
        if not is_ours(source.engine):
            raise Problem(f"{file} is not a backup of nextact")
        source.migrate()
        with open_database(data_dir) as target:
            turns = _copy(source, target)
    _report(turns, "restored", as_json)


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
