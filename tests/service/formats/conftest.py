import io
import json

import pytest

from nextact_service.formats.files import Hints, Reading
from nextact_service.logs.importing import ImportReport, check
from nextact_storage.log.ledger import Ledger


class Understood:
    """A file as learning would see it after an import."""

    def __init__(self, content, name="file", **hints):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        data = content.encode() if isinstance(content, str) else content
        self.reading = Reading(io.BufferedReader(io.BytesIO(data)), name, Hints(**hints))
        report = ImportReport()
        checked = list(check(self.reading, report, clock=lambda: 0.0))
        self.documents = [each.document for each in checked]
        self.dialogues = [
            Ledger(each.entries[0].dialogue_id, each.entries).dialogue() for each in checked
        ]
        self.errors = [(error.line, error.detail) for error in report.errors]

    @property
    def said(self):
        """The roles and words of each dialogue."""
        return [[(m["role"], m.get("content")) for m in each.messages] for each in self.documents]


@pytest.fixture(scope="session")
def read():
    return Understood
