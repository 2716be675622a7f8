"""Imports dialogues, in short transactions, beside whatever else is writing."""

import io
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pydantic import BaseModel

from nextact_service.errors import Invalid, Problem
from nextact_service.input.parsing import lines, parse_json, validate
from nextact_service.logs.documents import Document
from nextact_service.logs.merging import additions
from nextact_service.logs.reading import entries
from nextact_storage.database import Database
from nextact_storage.log.events import Entry
from nextact_storage.log.loading import Loader
from nextact_storage.log.reading import read_ledgers

_ENTRIES_A_TRANSACTION = 400
_BYTES_A_TRANSACTION = 1 << 20
_ERRORS_LISTED = 1_000


class LineError(BaseModel):
    line: int
    detail: str


class ImportReport(BaseModel):
    imported: int = 0
    """Dialogues that were new, or that added turns or feedback."""
    duplicates: int = 0
    rejected: int = 0
    errors: list[LineError] = []
    """The first 1,000."""

    def reject(self, line: int, problem: Problem) -> None:
        self.rejected += 1
        if len(self.errors) < _ERRORS_LISTED:
            self.errors.append(LineError(line=line, detail=problem.detail))


class _Line(NamedTuple):
    number: int
    document: Document
    entries: list[Entry]


def import_dialogues(
    database: Database, stream: io.BufferedReader, clock: Callable[[], float] = time.time
) -> ImportReport:
    """Reads JSON Lines to the end. If the stream itself is bad, what came before it is kept."""
    report = ImportReport()
    try:
        for batch in _batches(lines(stream), report, clock):
            _write(database, batch, report, clock())
    except Problem as problem:
        detail = f"{problem.detail}; the {report.imported} new dialogues before it were imported"
        raise type(problem)(detail, report.model_dump()) from None
    report.errors.sort(key=lambda error: error.line)
    return report


def _batches(
    numbered: Iterable[tuple[int, bytes]], report: ImportReport, clock: Callable[[], float]
) -> Iterator[dict[str, _Line]]:
    """Parsed lines by their dialogue's id. Parsing is done outside the write lock."""
    batch: dict[str, _Line] = {}
    count = size = 0
    try:
        for number, text in numbered:
            try:
                document = validate(Document, parse_json(text))
                line = _Line(number, document, entries(document, clock()))
            except Invalid as problem:
                report.reject(number, problem)
                continue
            identity = line.entries[0].dialogue_id
            if identity in batch or count > _ENTRIES_A_TRANSACTION or size > _BYTES_A_TRANSACTION:
                yield batch
                batch, count, size = {}, 0, 0
            batch[identity] = line
            count, size = count + len(line.entries), size + len(text)
    except Problem:
        yield batch
        raise
    yield batch


def _write(database: Database, batch: dict[str, _Line], report: ImportReport, now: float) -> None:
    if not batch:
        return
    with database.write() as connection:
        loader = Loader(connection, [entry for line in batch.values() for entry in line.entries])
        logged = read_ledgers(connection, loader.known)
        for identity, line in batch.items():
            try:
                news = line.entries
                if identity in logged:
                    news = additions(logged[identity], line.document, news, now)
                if taken := loader.taken(news):
                    raise Invalid.fields({"decision_id": f"{taken!r} belongs to another turn"})
            except Invalid as problem:
                report.reject(line.number, problem)
                continue
            loader.add(news)
            report.imported += bool(news)
            report.duplicates += not news
        loader.flush(now)
