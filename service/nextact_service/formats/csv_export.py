"""The log as CSV, a row per message. Importing it gives the same log back."""

import codecs
import csv
import io
from collections.abc import Iterator

import msgspec

from nextact_service.formats.cells import COLUMNS, escape
from nextact_service.logs.documents import Json
from nextact_service.logs.exporting import document
from nextact_storage.database import Database
from nextact_storage.log.reading import all_ledgers


def export_csv(database: Database) -> Iterator[bytes]:
    """The header, then one piece for each dialogue. Excel needs the mark to see UTF-8."""
    yield codecs.BOM_UTF8 + ",".join(COLUMNS).encode() + b"\r\n"
    for ledger in all_ledgers(database):
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(_rows(document(ledger)))
        yield text.getvalue().encode()


def _rows(dialogue: Json) -> Iterator[list[object]]:
    messages = dialogue["messages"]
    for message in messages:
        last = message is messages[-1]
        blanks = {name: "" for name in ("content", "source") if message.get(name) == ""}
        time = message.pop("time", None)
        cells = [
            dialogue["id"],
            message.pop("role"),
            *(message.pop(name, None) for name in ("content", "label", "reward")),
            dialogue.get("rating") if last else None,
            dialogue.get("user_id"),
            message.pop("source", None),
            time and time.isoformat(),
        ]
        rest = message | (blanks if time else {})
        if last and not dialogue["ended"]:
            rest["ended"] = False
        cells.append(msgspec.json.encode(rest).decode() if rest else None)
        yield [escape(cell) if isinstance(cell, str) else cell for cell in cells]
