"""Joins a dialogue's events. Learning, evidence and export all read the result."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import UNSET
from msgspec.structs import replace

from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.situation import WINDOW, Message, Situation
from nextact_storage.log.events import Decided, Ended, Entry, Feedback, Said


@dataclass(slots=True)
class Record:
    """A turn as it was logged, beside its feedback as it was given."""

    entry: Entry
    decided: Decided
    heard: int
    """How long the transcript was when it was decided."""
    label: float | None = None
    labels: dict[int, float] = field(default_factory=dict)
    cost: float | None = None
    following: int | None = None
    """The turn that came straight after it. That is its successor, if anything was sent."""


class Ledger:
    """One dialogue, up to the last entry applied. `records` and `turns` run side by side."""

    def __init__(self, dialogue_id: str, entries: Iterable[Entry] = ()) -> None:
        self.id = dialogue_id
        self.user_id: str | None = None
        self.rating: float | None = None
        self.ended = self.lapsed = False
        self.position = 0
        self.stored: list[Message] = []
        self.transcript: list[Message] = []
        self.records: list[Record] = []
        self.turns: list[Turn] = []
        self._numbers: dict[str | None, int] = {}
        for entry in entries:
            self.apply(entry)

    def dialogue(self) -> Dialogue:
        """A snapshot. Turns that have not changed are the same objects in the next one."""
        return Dialogue(
            id=self.id,
            turns=tuple(self.turns),
            rating=self.rating,
            ended=self.ended,
            lapsed=self.lapsed,
            user_id=self.user_id,
        )

    def context(self, record: Record) -> list[Message]:
        """Every message that the decision saw."""
        spans = record.decided.context
        if spans is None:
            return self.transcript[: record.heard]
        return [message for start, stop in spans for message in self.stored[start:stop]]

    def apply(self, entry: Entry) -> None:
        self.position = entry.position
        self.user_id = self.user_id or entry.user_id
        match entry.event:
            case Decided() as decided:
                self._decide(entry, decided)
            case Feedback() as feedback:
                self._judge(entry.decision_id, feedback)
            case Said(messages):
                self.stored += messages
                self.transcript += messages
            case Ended():
                self.ended, self.lapsed = True, self.lapsed or not self.ended

    def _decide(self, entry: Entry, decided: Decided) -> None:
        self.stored += decided.messages
        self.transcript += decided.messages[decided.aside :]
        self.ended = self.lapsed = False
        if self.turns:
            self._link(decided)
        self._numbers[entry.decision_id] = len(self.turns)
        self.records.append(Record(entry, decided, len(self.transcript)))
        self.turns.append(
            Turn(
                decision_id=entry.decision_id or "",
                situation=self._situation(decided),
                sent=decided.sent,
                offered=decided.offered,
                probability=decided.probability,
                cost=_offered_cost(decided, decided.sent),
                time=entry.time,
                policy=decided.policy,
                experiment=decided.experiment,
            )
        )
        if decided.feedback:
            self._judge(entry.decision_id, decided.feedback)

    def _situation(self, decided: Decided) -> Situation:
        if decided.context is None:
            return Situation.of(self.transcript, decided.candidates, decided.features)
        window: list[Message] = []
        for start, stop in reversed(decided.context):
            window[:0] = self.stored[max(start, stop - WINDOW + len(window)) : stop]
        earlier = sum(stop - start for start, stop in decided.context) - len(window)
        return Situation(window, decided.candidates, decided.features, earlier)

    def _link(self, decided: Decided) -> None:
        """Makes the coming turn the successor of the one that led to it, if that is known."""
        turns, coming = self.turns, len(self.turns)
        first = self._numbers.get(decided.replaces)
        if first is None:
            if not _skips(self.transcript[self.records[-1].heard :]):
                self._follow(coming - 1, coming)
            return
        for number in range(first, coming):
            if not turns[number].replaced:
                turns[number] = replace(turns[number], replaced=True)
                self._follow(number, None)
        kept = next((n for n in range(first - 1, -1, -1) if not turns[n].replaced), None)
        if kept is not None and self.records[kept].following is not None:
            self._follow(kept, coming)

    def _follow(self, number: int, following: int | None) -> None:
        self.records[number].following = following
        if self.turns[number].sent is not None:
            self.turns[number] = replace(self.turns[number], successor=following)

    def _judge(self, decision_id: str | None, feedback: Feedback) -> None:
        if feedback.rating is not None:
            self.rating = feedback.rating
        self.ended = self.ended or feedback.end
        number = self._numbers.get(decision_id)
        if number is None:
            return
        record, turn = self.records[number], self.turns[number]
        count = len(record.decided.candidates)
        # Early feedback could not be checked against its decision, so an index may be too high.
        sent = feedback.sent
        if sent is not UNSET and sent != turn.sent and (sent is None or sent < count):
            successor = None if sent is None else record.following
            turn = replace(turn, sent=sent, probability=None, text=None, successor=successor)
            record.cost = None
        for index, label in (feedback.labels or {}).items():
            if index < count:
                record.labels[index] = label
                if index == turn.sent:
                    record.label = None
        if feedback.label is not None:
            record.label = feedback.label
        if feedback.cost is not None:
            record.cost = feedback.cost
        labels = dict(record.labels)
        if record.label is not None and turn.sent is not None:
            labels[turn.sent] = record.label
        reward = turn.reward if feedback.reward is None else (turn.reward or 0.0) + feedback.reward
        judged = replace(
            turn,
            labels=labels,
            reward=reward,
            text=turn.text if feedback.text is None else feedback.text,
            cost=_offered_cost(record.decided, turn.sent) if record.cost is None else record.cost,
        )
        if judged != self.turns[number]:
            self.turns[number] = judged


def _offered_cost(decided: Decided, sent: int | None) -> float:
    return 0.0 if sent is None else decided.candidates[sent].cost or 0.0


def _skips(between: list[Message]) -> bool:
    """Whether the bot answered the user between two decisions, in a turn that was not logged."""
    asked = False
    for message in between:
        if asked and message.role == "assistant" and message.content and not message.source:
            return True
        asked = asked or message.role == "user"
    return False
