"""Appends whole dialogues that happened elsewhere."""

from collections.abc import Sequence

from sqlalchemy import Connection

from nextact_storage.log.events import Decided, Entry, Said, decision_key, dialogue_key
from nextact_storage.log.reading import dialogues_of
from nextact_storage.log.tail import Tail
from nextact_storage.log.transcript import Seen


class Loader:
    """One transaction's worth. It is given, up front, every entry that it may be asked to add."""

    def __init__(self, connection: Connection, expected: Sequence[Entry]) -> None:
        self._tail = Tail(connection)
        self._start = self._tail.head.position
        dialogue_ids = {entry.dialogue_id for entry in expected}
        decision_ids = _turns(expected)
        self._tail.load_threads(dialogue_ids)
        self._tail.load_waiting(
            [*map(dialogue_key, dialogue_ids), *map(decision_key, decision_ids)]
        )
        self._decisions = set(dialogues_of(connection, decision_ids))
        self.known = list(self._tail.threads)
        """The expected dialogues that are logged already."""

    def taken(self, entries: Sequence[Entry]) -> str | None:
        """A decision id among the entries that is in use, if there is one."""
        seen: set[str] = set()
        for decision_id in _turns(entries):
            if decision_id in seen or decision_id in self._decisions:
                return decision_id
            seen.add(decision_id)
        return None

    def add(self, entries: Sequence[Entry]) -> None:
        """Adds entries of one dialogue."""
        if not entries:
            return
        thread = self._tail.thread(entries[0].dialogue_id)
        for entry in entries:
            self._tail.add(entry)
        self._decisions.update(_turns(entries))
        events = [entry.event for entry in entries if isinstance(entry.event, Decided | Said)]
        messages = [message for event in events for message in event.messages]
        if messages:
            stored = Seen.from_bytes(thread.seen).stored
            # A live turn that continues the dialogue is aligned with what was imported.
            thread.seen = (
                Seen(stored + len(messages)) if stored else Seen.whole(messages)
            ).to_bytes()

    def flush(self, now: float) -> None:
        if self._tail.head.position > self._start:
            self._tail.head.imported_at = now
        self._tail.flush(now)


def _turns(entries: Sequence[Entry]) -> list[str]:
    return [entry.decision_id or "" for entry in entries if isinstance(entry.event, Decided)]
