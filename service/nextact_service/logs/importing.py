"""Imports dialogues, in short transactions, beside whatever else is writing."""

import io
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from nextact_service.errors import Invalid, Problem
from nextact_service.formats.records import json_lines, text_lines
from nextact_service.input.fields import clean
from nextact_service.input.parsing import parse_json, validate
from nextact_service.logs.converting import Namer, entries, renamed
from nextact_service.logs.documents import Document
from nextact_service.logs.merging import Stranger, additions
from nextact_storage.database import Database
from nextact_storage.log.events import Entry
from nextact_storage.log.ledger import Ledger
from nextact_storage.log.loading import Loader
from nextact_storage.log.reading import read_ledgers

_ENTRIES_A_TRANSACTION = 400
_BYTES_A_TRANSACTION = 1 << 20
_ERRORS_LISTED = 1_000
_MESSAGE = re.compile(r"messages\[(\d+)\](?:\.|: )")


class Found(NamedTuple):
    """What a file has at a line: a dialogue in our form, not yet checked, or why there is none."""

    line: int
    value: object
    size: int = 0
    foreign: bool = False
    """Its id is another tool's, often a row number, so other files may use it too."""
    rows: Sequence[int] = ()
    """The line of each message, where each has its own."""


class Checked(NamedTuple):
    found: Found
    document: Document
    entries: list[Entry]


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

    def reject(self, found: Found, problem: Problem) -> None:
        self.rejected += 1
        line, detail = found.line, problem.detail
        if found.rows and (named := _MESSAGE.match(detail)):
            line, detail = found.rows[int(named[1])], detail.replace(named[0], "")
        if len(self.errors) < _ERRORS_LISTED:
            self.errors.append(LineError(line=line, detail=clean(detail)))


def import_dialogues(
    database: Database, stream: io.BufferedReader, clock: Callable[[], float] = time.time
) -> ImportReport:
    """Imports JSON Lines in our own form."""
    return import_found(database, _own_form(stream), clock)


def import_found(
    database: Database, source: Iterable[Found], clock: Callable[[], float] = time.time
) -> ImportReport:
    """Reads to the end. If the stream itself is bad, what came before it is kept."""
    report = ImportReport()
    try:
        for batch in _batches(check(source, report, clock)):
            while batch:
                batch = _write(database, batch, report, clock())
    except Problem as problem:
        kept = f"; the {report.imported} new dialogues before it were imported"
        detail = problem.detail + (kept if report.imported else "")
        raise type(problem)(detail, report.model_dump()) from None
    report.errors.sort(key=lambda error: error.line)
    return report


def check(
    source: Iterable[Found], report: ImportReport, clock: Callable[[], float] = time.time
) -> Iterator[Checked]:
    """The sound dialogues. This needs no database, so it is done outside the write lock."""
    namer = Namer()
    for found in source:
        try:
            if isinstance(found.value, Invalid):
                raise found.value
            document = namer.name(validate(Document, found.value))
            yield Checked(found, document, entries(document, clock()))
        except Invalid as problem:
            report.reject(found, problem)


def _own_form(stream: io.BufferedReader) -> Iterator[Found]:
    with text_lines(stream) as lines:
        for line, data in json_lines(lines):
            try:
                yield Found(line, parse_json(data), len(data))
            except Invalid as problem:
                yield Found(line, problem)


def _batches(source: Iterable[Checked]) -> Iterator[list[Checked]]:
    batch: list[Checked] = []
    count = size = 0
    try:
        for each in source:
            batch.append(each)
            count, size = count + len(each.entries), size + each.found.size
            if count >= _ENTRIES_A_TRANSACTION or size >= _BYTES_A_TRANSACTION:
                yield batch
                batch, count, size = [], 0, 0
    except Problem:
        yield batch
        raise
    yield batch


def _write(
    database: Database, batch: list[Checked], report: ImportReport, now: float
) -> list[Checked]:
    """Returns the dialogues whose ids were taken, under new ones."""
    strangers = []
    with database.write() as connection:
        loader = Loader(connection, [entry for each in batch for entry in each.entries])
        logged = read_ledgers(connection, loader.known)
        unread: dict[str, list[Entry]] = {}
        for found, document, whole in batch:
            identity, news = whole[0].dialogue_id, whole
            for entry in unread.pop(identity, ()):
                logged.setdefault(identity, Ledger(identity)).apply(entry)
            try:
                if identity in logged:
                    news = additions(logged[identity], document, whole, now)
                if taken := loader.taken(news):
                    raise Invalid.fields({"decision_id": f"{taken!r} belongs to another turn"})
            except Invalid as problem:
                if found.foreign and isinstance(problem, Stranger):
                    strangers.append((found._replace(foreign=False), renamed(document)))
                else:
                    report.reject(found, problem)
                continue
            loader.add(news)
            unread[identity] = news
            report.imported += bool(news)
            report.duplicates += not news
        loader.flush(now)
    return [Checked(found, document, entries(document, now)) for found, document in strangers]
