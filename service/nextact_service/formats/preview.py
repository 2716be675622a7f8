"""What an import would make of a file, found out without a database."""

from collections import Counter

from pydantic import BaseModel

from nextact_service.formats.files import Reading
from nextact_service.input.fields import clean
from nextact_service.logs.documents import Json
from nextact_service.logs.exporting import document
from nextact_service.logs.importing import ImportReport, LineError, check
from nextact_storage.log.ledger import Ledger

_MOST_ROLES = 20


class Preview(BaseModel):
    layout: str
    formats: dict[str, int]
    """How many records each format has."""
    columns: dict[str, str]
    ignored: list[str]
    counts: dict[str, int]
    roles: dict[str, int]
    first: Json | None
    """The first dialogue, as an export would write it."""
    rejected: int
    errors: list[LineError]


def preview(reading: Reading) -> Preview:
    report, first = ImportReport(), None
    counts = Counter(dict.fromkeys(("dialogues", "turns", "labels", "rewards", "ratings"), 0))
    roles: Counter[str] = Counter()
    for _, given, entries in check(reading, report):
        ledger = Ledger(entries[0].dialogue_id, entries)
        first = first or document(ledger)
        counts["dialogues"] += 1
        counts["turns"] += len(ledger.turns)
        counts["labels"] += sum(len(turn.labels) for turn in ledger.turns)
        counts["rewards"] += sum(turn.reward is not None for turn in ledger.turns)
        counts["ratings"] += ledger.rating is not None
        roles.update(message["role"].lower() for message in given.messages)
    return Preview(
        layout=reading.layout,
        formats=reading.formats,
        columns=reading.columns,
        ignored=sorted(map(clean, reading.ignored)),
        counts=counts,
        roles=dict(roles.most_common(_MOST_ROLES)),
        first=first,
        rejected=report.rejected,
        errors=report.errors,
    )
