"""`import`."""

import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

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
from nextact_service.errors import Invalid, Problem
from nextact_service.formats.cells import COLUMNS, REST
from nextact_service.formats.files import Hints, Reading
from nextact_service.formats.messages import ROLES
from nextact_service.formats.preview import Preview, preview
from nextact_service.input.fields import clean
from nextact_service.logs.importing import ImportReport, import_found

_ERRORS_SHOWN = 20
_MESSAGES_SHOWN = 8


def import_(
    files: Annotated[
        list[Path], typer.Argument(help="JSON, JSON Lines or CSV, gzipped or not; - for stdin.")
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what is understood, and import nothing.")
    ] = False,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="OURS=THEIRS", help="A CSV column's name, as in content=Text."),
    ] = None,
    role: Annotated[
        list[str] | None,
        typer.Option(metavar="THEIRS=OURS", help="Who a speaker is, as in Support=assistant."),
    ] = None,
    encoding: Annotated[str, typer.Option(help="Of the files.")] = "utf-8",
    decimal: Annotated[
        Literal[".", ","] | None, typer.Option(help="The decimal mark of a CSV file's numbers.")
    ] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Import dialogues: our own form, OpenAI messages, ShareGPT, pairs, KTO, Rasa trackers or CSV.

    The format is told from the content. A bad record is named, and the rest is imported.
    """
    hints = _hints(column or [], role or [], encoding, decimal)
    for path in files:
        if str(path) != "-" and (path.is_dir() or not path.exists()):
            raise Problem(f"{path}: there is no such file")
    if dry_run:
        return _dry_run(files, hints, as_json)
    reports, notes = [], []
    with open_database(data_dir) as database, progress_bar() as bar:
        for path in files:
            with _reading(path, hints, bar) as reading:
                reports.append(import_found(database, reading))
            if not (reading.formats or reports[-1].rejected):
                notes.append(f"{path}: holds no dialogues")
            if reading.ignored:
                notes.append(f"{path}: ignored {', '.join(sorted(reading.ignored))}")
    names = ("imported", "duplicates", "rejected")
    counts = {name: sum(getattr(report, name) for report in reports) for name in names}
    errors = _errors(files, reports)
    if as_json:
        print_json(counts | {"errors": errors})
    else:
        print(_counted(counts))
        for note in notes:
            print(inert(clean(note)))
    return _fail_on(errors, counts["rejected"], as_json)


def _hints(columns: list[str], roles: list[str], encoding: str, decimal: str | None) -> Hints:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise Invalid(f"--encoding: {encoding!r} is not a known text encoding") from None
    ours = [name for name in COLUMNS if name != REST]
    mapped = (_pair("--column", *each.partition("=")[::2], ours) for each in columns)
    cast = (_pair("--role", *each.rpartition("=")[::-2], set(ROLES.values())) for each in roles)
    return Hints(dict(mapped), {theirs.lower(): role for role, theirs in cast}, encoding, decimal)


def _pair(flag: str, ours: str, theirs: str, known: Collection[str]) -> tuple[str, str]:
    if ours.strip().lower() not in known or not theirs.strip():
        form = "OURS=THEIRS" if flag == "--column" else "THEIRS=OURS"
        raise Invalid(f"{flag} takes {form}, where OURS is one of {', '.join(sorted(known))}")
    return ours.strip().lower(), theirs.strip()


def _dry_run(files: list[Path], hints: Hints, as_json: bool) -> None:
    previews = []
    with progress_bar() as bar:
        for path in files:
            with _reading(path, hints, bar) as reading:
                previews.append(preview(reading))
    seen = list(zip(files, previews, strict=True))
    if as_json:
        print_json(
            {"files": [{"file": clean(str(path)), **each.model_dump()} for path, each in seen]}
        )
    else:
        for path, each in seen:
            print("\n".join(inert(clean(line)) for line in _describe(path, each)))
        print("Nothing was imported.")
    _fail_on(_errors(files, previews), sum(each.rejected for each in previews), as_json)


def _describe(path: Path, seen: Preview) -> Iterator[str]:
    yield f"{path}: {seen.layout}"
    facts = {
        "records": _counted(seen.formats),
        "columns": ", ".join(f"{ours}={theirs}" for ours, theirs in seen.columns.items()),
        "ignored": ", ".join(seen.ignored),
        "found": _counted({**seen.counts, "rejected": seen.rejected}),
        "messages": _counted(seen.roles),
        "first": seen.first and seen.first["id"],
    }
    yield from (f"  {name + ':':10}{fact}" for name, fact in facts.items() if fact)
    messages = seen.first["messages"] if seen.first else []
    for message in messages[:_MESSAGES_SHOWN]:
        yield f"    {message['role']}: {_brief(message.get('content'), message)}"
        for candidate in message.get("candidates", [])[:_MESSAGES_SHOWN]:
            yield f"      candidate: {_brief(candidate.get('text'), candidate)}"
    if len(messages) > _MESSAGES_SHOWN:
        yield f"    and {len(messages) - _MESSAGES_SHOWN} more"


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def _brief(text: str | None, fields: Mapping[str, Any]) -> str:
    words = " ".join((text or "").split())
    marks = [f"[{name} {fields[name]}]" for name in ("source", "label", "reward") if name in fields]
    return " ".join([words if len(words) <= 70 else f"{words[:67]}...", *marks]).strip()


def _errors(files: list[Path], reports: Sequence[ImportReport | Preview]) -> list[dict[str, Any]]:
    return [
        {"file": clean(str(path)), **error.model_dump()}
        for path, report in zip(files, reports, strict=True)
        for error in report.errors
    ]


def _fail_on(errors: list[dict[str, Any]], rejected: int, as_json: bool) -> None:
    named = [f"{error['file']}, line {error['line']}: {error['detail']}" for error in errors]
    for line in [] if as_json else named[1:_ERRORS_SHOWN]:
        print(f"rejected {inert(line)}")
    if errors:
        raise Problem(f"{rejected} rejected; the first is {named[0]}")


@contextmanager
def _reading(path: Path, hints: Hints, bar: Progress) -> Iterator[Reading]:
    with io.FileIO(0, closefd=False) if str(path) == "-" else io.FileIO(path) as raw:
        size = path.stat().st_size if path.is_file() else 0
        watched: Any = bar.wrap_file(raw, size, description=escape(inert(path.name)))
        try:
            yield Reading(io.BufferedReader(watched, 1 << 16), path.name, hints)
        except Problem as problem:
            raise Problem(f"{path}: {problem.detail}") from None
