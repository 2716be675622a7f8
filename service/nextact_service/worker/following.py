"""Follows the log, and says how each event changed its dialogue."""

from collections import OrderedDict

from sqlalchemy import Connection

from nextact_models.dialogue.history import Change
from nextact_storage.log.events import Decided, Entry, Erased
from nextact_storage.log.ledger import Ledger
from nextact_storage.log.reading import entries_after, read_ledgers

_PAGE = 128
_CACHED = 60_000
"""Messages and candidates kept in memory. Older dialogues are read again when needed."""


class Follower:
    def __init__(self, position: int) -> None:
        self.position = position
        self._ledgers: OrderedDict[str, tuple[Ledger, int]] = OrderedDict()
        self._size = 0

    def skip_to(self, position: int) -> None:
        self.position = position
        self._forget()

    def read(self, connection: Connection) -> list[Change]:
        """The next page of changes. The result does not depend on what happens to be cached."""
        entries = entries_after(connection, self.position, _PAGE)
        if any(isinstance(entry.event, Erased) for entry in entries):
            self._forget()
        firsts: dict[str, Entry] = {}
        for entry in entries:
            firsts.setdefault(entry.dialogue_id, entry)
        missing = [
            key for key, entry in firsts.items() if key not in self._ledgers and _continues(entry)
        ]
        loaded = read_ledgers(connection, missing, upto=self.position)
        changes = []
        for entry in entries:
            self.position = entry.position
            if isinstance(entry.event, Erased):
                continue
            ledger, size = self._ledgers.pop(entry.dialogue_id, (None, 0))
            self._size -= size
            if ledger is None:
                ledger = loaded.get(entry.dialogue_id) or Ledger(entry.dialogue_id)
                size = (
                    1 + len(ledger.stored) + sum(len(t.situation.candidates) for t in ledger.turns)
                )
            if isinstance(entry.event, Decided):
                size += len(entry.event.messages) + len(entry.event.candidates)
            before = ledger.dialogue()
            ledger.apply(entry)
            changes.append(Change(before, ledger.dialogue()))
            self._ledgers[entry.dialogue_id] = (ledger, size)
            self._size += size
        while self._size > _CACHED and len(self._ledgers) > 1:
            self._size -= self._ledgers.popitem(last=False)[1][1]
        return changes

    def _forget(self) -> None:
        self._ledgers.clear()
        self._size = 0


def _continues(entry: Entry) -> bool:
    return not (isinstance(entry.event, Decided) and entry.event.turn == 0)
