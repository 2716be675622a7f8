"""Appends live decisions and feedback, each exactly once."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection

from nextact_models.dialogue.situation import Message
from nextact_storage import rows
from nextact_storage.log.erasing import bury
from nextact_storage.log.events import (
    Decided,
    Ended,
    Entry,
    Feedback,
    decision_key,
    decode,
    dialogue_key,
    encode,
    tombstone,
    user_key,
)
from nextact_storage.log.tail import Tail, Waiting
from nextact_storage.log.transcript import Seen, align


class Decision(Struct, gc=False):
    """A turn to be logged. `decided` gets its number and its messages when it is."""

    id: str
    dialogue_id: str
    user_id: str | None
    time: float
    messages: list[Message]
    decided: Decided
    may_exist: bool
    """False spares a lookup: the id was made here, and no write has been tried with it."""


class Judgement(Struct, gc=False):
    """Feedback to be logged, about a decision or else about a dialogue's last."""

    decision_id: str | None
    dialogue_id: str | None
    feedback_id: str | None
    time: float
    feedback: Feedback

    @property
    def about(self) -> str:
        if self.decision_id is None:
            return dialogue_key(self.dialogue_id or "")
        return decision_key(self.decision_id)

    @property
    def key(self) -> str | None:
        """Ids hold no control characters, so a line break keeps the two apart."""
        return None if self.feedback_id is None else f"{self.about}\n{self.feedback_id}"


class Refusal(Struct, frozen=True):
    field: str
    cause: str


Write = Decision | Judgement
Status = Literal["recorded", "duplicate", "pending"]
Receipt = Decided | Status | Refusal | None
"""For a decision, the turn as stored, or None if it was erased meanwhile."""


def append(connection: Connection, writes: Sequence[Write], now: float) -> list[Receipt]:
    batch = _Batch(connection, writes)
    receipts = [
        batch.decide(write) if isinstance(write, Decision) else batch.judge(write)
        for write in writes
    ]
    batch.tail.flush(now)
    return receipts


def end_dialogues(connection: Connection, ids: Sequence[str], idle_by: float, now: float) -> None:
    """Ends those of the dialogues that have been silent since `idle_by` or longer."""
    tail = Tail(connection)
    tail.load_threads(ids)
    for thread in list(tail.threads.values()):
        if thread.idle_since is not None and thread.idle_since <= idle_by:
            tail.add(Entry(thread.id, None, now, Ended()))
    tail.flush(now)


class _Logged(Struct, gc=False):
    dialogue_id: str
    time: float
    decided: Decided


class _Batch:
    """Looks up all that a batch needs in a few statements, however long it is."""

    def __init__(self, connection: Connection, writes: Sequence[Write]) -> None:
        self.tail = Tail(connection)
        self._turns: dict[str, _Logged] = {}
        self._feedback: set[str] = set()
        self._erased: dict[str, float] = {}
        keys: list[str] = []
        dialogue_ids: set[str] = set()
        for write in writes:
            if write.dialogue_id:
                dialogue_ids.add(write.dialogue_id)
            if isinstance(write, Judgement):
                keys += filter(None, (write.decision_id and write.about, write.key))
            elif write.may_exist:
                keys.append(decision_key(write.id))
        if keys:
            self._load_events(keys)
            dialogue_ids.update(turn.dialogue_id for turn in self._turns.values())
        self.tail.load_threads(dialogue_ids)
        if self.tail.head.pending or self.tail.head.erasures:
            subjects = {key for write in writes for key in _subjects(write)}
            self.tail.load_waiting(subjects)
            digests = [tombstone(key) for key in subjects] if self.tail.head.erasures else []
            statement = "SELECT digest, time FROM erased WHERE digest IN {}"
            self._erased.update(rows.where_in(connection, statement, digests))

    def decide(self, decision: Decision) -> Receipt:
        decided, key = decision.decided, decision_key(decision.id)
        if key in self._turns:
            stored = self._turns[key].decided
            if stored.request != decided.request:
                return Refusal("decision_id", "was already used for a different request")
            return stored
        if self._erased and self._was_erased(decision):
            # Its retries and its feedback come later than the erasure, and must not be kept either.
            bury(self.tail.connection, [key], decision.time)
            self._erased[tombstone(key)] = decision.time
            return None
        thread = self.tail.thread(decision.dialogue_id)
        regenerated = decided.replaces is not None
        aligned = align(Seen.from_bytes(thread.seen), decision.messages, regenerated=regenerated)
        decided.messages, decided.aside = aligned.new, aligned.aside
        decided.context = aligned.seen.spans
        thread.seen, thread.idle_since = aligned.seen.to_bytes(), decision.time
        self._turns[key] = _Logged(thread.id, decision.time, decided)
        self.tail.head.selects += 1
        self.tail.add(Entry(thread.id, decision.id, decision.time, decided, decision.user_id))
        return decided

    def judge(self, judgement: Judgement) -> Receipt:
        key, about = judgement.key, judgement.about
        if key in self._feedback:
            return "duplicate"
        known = self._turns.get(about)
        thread = self.tail.threads.get(known.dialogue_id if known else judgement.dialogue_id or "")
        if not (thread and thread.turns) or (judgement.decision_id and not known):
            return self._park(judgement)
        if judgement.dialogue_id not in (None, thread.id):
            return Refusal("dialogue_id", "is not the dialogue of that decision")
        decision_id = judgement.decision_id or thread.last_decision_id
        if refusal := self._check_indices(decision_id, judgement.feedback):
            return refusal
        if key:
            self._feedback.add(key)
        decided_at = known.time if known else thread.last_time
        self.tail.head.feedback += 1
        self.tail.head.feedback_delay += max(judgement.time - decided_at, 0.0)
        self.tail.add(Entry(thread.id, decision_id, judgement.time, judgement.feedback), key)
        return "recorded"

    def _load_events(self, keys: list[str]) -> None:
        statement = "SELECT key, kind, dialogue_id, time, body FROM events WHERE key IN {}"
        found = rows.where_in(self.tail.connection, statement, keys)
        for key, kind, dialogue_id, time, body in found:
            if kind == "turn":
                self._turns[key] = _Logged(dialogue_id, time, decode(kind, body))
            else:
                self._feedback.add(key)

    def _was_erased(self, decision: Decision) -> bool:
        """A dialogue or user may start afresh after an erasure, but a decision is gone for good."""
        own, *others = (self._erased.get(tombstone(key)) for key in _subjects(decision))
        return own is not None or any(at is not None and decision.time <= at for at in others)

    def _park(self, judgement: Judgement) -> Receipt:
        about, key = judgement.about, judgement.key
        reopened = judgement.dialogue_id in self.tail.threads
        subjects = [about] if reopened else _subjects(judgement)
        if any(tombstone(subject) in self._erased for subject in subjects):
            return "pending"  # What it is about will never come, and its text must not be kept.
        if key and any(waiting.key == key for waiting in self.tail.waiting.get(about, ())):
            return "duplicate"
        if key:
            self._feedback.add(key)
        body = encode(judgement.feedback)
        self.tail.park(Waiting(about, key, judgement.dialogue_id, judgement.time, body))
        return "pending"

    def _check_indices(self, decision_id: str | None, feedback: Feedback) -> Refusal | None:
        indices = {"index": max(feedback.labels or [0])}
        if isinstance(feedback.sent, int):
            indices["sent"] = feedback.sent
        if decision_id is None or not any(indices.values()):
            return None
        key = decision_key(decision_id)
        if key not in self._turns:
            self._load_events([key])
        count = len(self._turns[key].decided.candidates)
        for field, index in indices.items():
            if index >= count:
                return Refusal(field, f"must be less than {count}, the number of candidates")
        return None


def _subjects(write: Write) -> list[str]:
    if isinstance(write, Judgement):
        return [write.about, *([dialogue_key(write.dialogue_id)] if write.dialogue_id else ())]
    keys = [decision_key(write.id), dialogue_key(write.dialogue_id)]
    return keys if write.user_id is None else [*keys, user_key(write.user_id)]
