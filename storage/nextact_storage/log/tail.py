"""The end of the log inside one write transaction: entries are numbered, then written at once."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple
from sqlalchemy import Connection

from nextact_storage import rows
from nextact_storage.log.events import (
    KINDS,
    Decided,
    Ended,
    Entry,
    Erased,
    Feedback,
    decision_key,
    decode,
    dialogue_key,
    encode,
)
from nextact_storage.log.head import read_head, write_head
from nextact_storage.log.transcript import Seen


class Thread(Struct, gc=False):
    """A row of `dialogues`."""

    position: int
    id: str
    turns: int = 0
    last_decision_id: str | None = None
    last_time: float = 0.0
    idle_since: float | None = None
    """None unless the dialogue is live and open, so that idleness may end it."""
    seen: bytes = Seen().to_bytes()


class Waiting(Struct, gc=False):
    """A row of `pending`."""

    awaits: str
    key: str | None
    dialogue_id: str | None
    time: float
    body: str


_THREAD = ", ".join(Thread.__struct_fields__)
_LOAD_THREADS = f"SELECT {_THREAD} FROM dialogues WHERE id IN {{}}"
_SAVE_THREADS = (
    f"INSERT INTO dialogues ({_THREAD}) VALUES {{}} ON CONFLICT (position) DO UPDATE SET "
    + ", ".join(f"{column} = excluded.{column}" for column in Thread.__struct_fields__[2:])
)
_WAITING = ", ".join(Waiting.__struct_fields__)
_PARK = f"INSERT INTO pending ({_WAITING}) VALUES {{}}"
_INSERT_EVENTS = (
    "INSERT INTO events "
    "(position, kind, dialogue_id, began, decision_id, user_id, key, time, body) VALUES {}"
)


class Tail:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.head = read_head(connection)
        self.threads: dict[str, Thread] = {}
        self.waiting: dict[str, list[Waiting]] = {}
        self._changed: dict[str, Thread] = {}
        self._events: list[tuple[Any, ...]] = []
        self._parked: list[Waiting] = []
        self._joined: set[str] = set()

    def load_threads(self, dialogue_ids: Collection[str]) -> None:
        for row in rows.where_in(self.connection, _LOAD_THREADS, dialogue_ids):
            self.threads[row[1]] = Thread(*row)

    def load_waiting(self, keys: Collection[str]) -> None:
        """Loads the early feedback for these decision and dialogue keys."""
        statement = f"SELECT {_WAITING} FROM pending WHERE awaits IN {{}} ORDER BY id"
        for row in rows.where_in(self.connection, statement, keys if self.head.pending else ()):
            self.waiting.setdefault(row[0], []).append(Waiting(*row))

    def thread(self, dialogue_id: str) -> Thread:
        """The dialogue's row, to be changed. A new one must be followed by its first entry."""
        thread = self.threads.get(dialogue_id)
        if thread is None:
            thread = self.threads[dialogue_id] = Thread(self.head.position + 1, dialogue_id)
        self._changed[dialogue_id] = thread
        return thread

    def add(self, entry: Entry, key: str | None = None) -> None:
        event, head = entry.event, self.head
        thread = None if isinstance(event, Erased) else self.thread(entry.dialogue_id)
        head.position = entry.position = head.position + 1
        feedback = event if isinstance(event, Feedback) else None
        if thread and isinstance(event, Decided):
            key = decision_key(entry.decision_id or "")
            event.turn, feedback = thread.turns, event.feedback
            head.turns += 1
            head.shadowed += event.shadow
            head.agreed += event.shadow and event.sent == event.index
            thread.turns += 1
            thread.last_decision_id = entry.decision_id
        if feedback:
            head.signals += feedback.signals
            head.outcomes += feedback.is_outcome
        if thread and isinstance(event, Ended):
            thread.idle_since = None
        elif thread:
            thread.last_time = max(thread.last_time, entry.time)
            if feedback and feedback.end:
                thread.idle_since = None
        self._events.append(
            (
                entry.position,
                KINDS[type(event)],
                entry.dialogue_id,
                thread and thread.position,
                entry.decision_id,
                entry.user_id,
                key,
                entry.time,
                encode(event),
            )
        )
        if self.waiting and isinstance(event, Decided):
            self._join(entry)

    def park(self, waiting: Waiting) -> None:
        self.waiting.setdefault(waiting.awaits, []).append(waiting)
        self._parked.append(waiting)
        self.head.pending += 1

    def flush(self, now: float) -> None:
        if not (self._events or self._parked):
            return
        connection = self.connection
        self.head.written_at = now
        rows.with_values(connection, _INSERT_EVENTS, self._events)
        rows.with_values(connection, _SAVE_THREADS, [*map(astuple, self._changed.values())])
        if self._parked:
            rows.with_values(connection, _PARK, [*map(astuple, self._parked)])
        if self._joined:
            rows.where_in(connection, "DELETE FROM pending WHERE awaits IN {}", self._joined)
        write_head(connection, self.head)

    def _join(self, turn: Entry) -> None:
        """Logs early feedback right after its turn, so that readers never meet it before."""
        for awaited in (decision_key(turn.decision_id or ""), dialogue_key(turn.dialogue_id)):
            for waiting in self.waiting.pop(awaited, ()):
                feedback = decode("feedback", waiting.body)
                self.add(
                    Entry(turn.dialogue_id, turn.decision_id, waiting.time, feedback), waiting.key
                )
                self._joined.add(awaited)
                self.head.pending -= 1
                self.head.feedback += 1
