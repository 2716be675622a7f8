"""`export`."""

import gzip
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from nextact_service.cli.context import (
    AsJson,
    DataDir,
    open_database,
    print_json,
    progress_bar,
)
from nextact_service.errors import Problem
from nextact_service.formats.csv_export import export_csv
from nextact_service.logs.exporting import export as export_lines
from nextact_storage.log.reading import count_dialogues


def export(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file; gzipped if it ends in .gz.")
    ] = None,
    format_: Annotated[
        Literal["jsonl", "csv"] | None,
        typer.Option("--format", show_default="csv for a .csv file, else jsonl"),
    ] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Export every dialogue as JSON Lines or CSV, in the form that import reads."""
    named_csv = output and output.name.lower().removesuffix(".gz").endswith(".csv")
    as_csv = format_ == "csv" or (named_csv and format_ is None)
    count = 0
    with open_database(data_dir) as database, _writing(output) as stream, progress_bar() as bar:
        with database.read() as connection:
            total = count_dialogues(connection)
        if not total and output and output.is_file() and output.stat().st_size:
            raise Problem(f"the log is empty, so {output} is left as it is; check --data-dir")
        pieces = export_csv(database) if as_csv else export_lines(database)
        stream.write(next(pieces) if as_csv else b"")
        for piece in bar.track(pieces, total, description="exporting"):
            stream.write(piece)
            count += 1
    if output and stream is not sys.stdout.buffer:
        print_json({"exported": count}) if as_json else print(f"{count} exported")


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
