"""`import` and `export`."""

import gzip
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.markup import escape
from rich.progress import Progress

from nextact_service.cli.context import (
    AsJson,
    DataDir,
    inert,
    open_database,
    print_json,
    progress_bar,
)
from nextact_service.errors import Problem
from nextact_service.logs.exporting import export as export_lines
from nextact_service.logs.importing import import_dialogues
from nextact_storage.log.reading import count_dialogues

_ERRORS_SHOWN = 20


def import_(
    files: Annotated[list[Path], typer.Argument(help="JSON Lines, gzipped or not; - for stdin.")],
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Import dialogues. A bad line is named, and the rest is imported."""
    counts = {"imported": 0, "duplicates": 0, "rejected": 0}
    errors: list[dict[str, Any]] = []
    with open_database(data_dir) as database, progress_bar() as bar:
        for path in files:
            try:
                with _reading(path, bar) as stream:
                    report = import_dialogues(database, stream)
            except Problem as problem:
                raise Problem(f"{path}: {problem.detail}") from None
            counts = {name: count + getattr(report, name) for name, count in counts.items()}
            errors += [{"file": str(path), **error.model_dump()} for error in report.errors]
    named = [f"{error['file']}, line {error['line']}: {error['detail']}" for error in errors]
    if as_json:
        print_json(counts | {"errors": errors})
    else:
        print(", ".join(f"{count} {name}" for name, count in counts.items()))
        for line in named[1:_ERRORS_SHOWN]:
            print(f"rejected {inert(line)}")
    if errors:
        raise Problem(f"{counts['rejected']} rejected; the first is {named[0]}")


def export(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file; gzipped if it ends in .gz.")
    ] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Export every dialogue as JSON Lines, in the form that import reads."""
    count = 0
    with open_database(data_dir) as database, _writing(output) as stream, progress_bar() as bar:
        with database.read() as connection:
            total = count_dialogues(connection)
        for line in bar.track(export_lines(database), total, description="exporting"):
            stream.write(line)
            count += 1
    if output and as_json:
        print_json({"exported": count})
    elif output:
        print(f"{count} exported")


@contextmanager
def _reading(path: Path, bar: Progress) -> Iterator[io.BufferedReader]:
    with io.FileIO(0, closefd=False) if str(path) == "-" else io.FileIO(path) as raw:
        size = path.stat().st_size if path.is_file() else 0
        watched: Any = bar.wrap_file(raw, size, description=escape(inert(path.name)))
        yield io.BufferedReader(watched)


@contextmanager
def _writing(path: Path | None) -> Iterator[Any]:
    """A file appears only once it is whole, so a failed export cannot spoil an earlier one."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        return
    partial = (
        path.with_name(f"{path.name}.partial") if path.is_file() or not path.exists() else path
    )
    try:
        with gzip.open(partial, "wb", 6) if path.suffix == ".gz" else partial.open("wb") as stream:
            yield stream
        partial.replace(path)
    finally:
        if partial != path:
            partial.unlink(missing_ok=True)
