"""From the log to documents."""

from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec

from nextact_models.dialogue.history import Turn
from nextact_models.dialogue.situation import Choice, Message
from nextact_service.input.chat import from_candidate
from nextact_service.logs.documents import Json
from nextact_storage.database import Database
from nextact_storage.log.ledger import Ledger, Record
from nextact_storage.log.reading import all_ledgers


def export(database: Database) -> Iterator[bytes]:
    """The whole log as JSON Lines, oldest dialogue first."""
    for ledger in all_ledgers(database):
        yield msgspec.json.encode(document(ledger)) + b"\n"


def document(ledger: Ledger) -> Json:
    transcript, records = ledger.transcript, ledger.records
    messages: list[Json] = []
    before: list[Message] = []
    cursor, in_step = 0, True
    for number, (record, turn) in enumerate(zip(records, ledger.turns, strict=True)):
        messages += map(plain, transcript[cursor : record.heard])
        before += transcript[cursor : record.heard]
        cursor = record.heard
        content = _words(turn)
        # The next request repeats this reply in its history. That is the same message.
        following = records[number + 1] if number + 1 < len(records) else None
        unread = transcript[cursor : following.heard if following else None]
        echoed = bool(unread) and _echoes(unread[0], turn, content)
        if echoed:
            content, cursor = unread[0].content, cursor + 1
        message = _decision(record, turn, content)
        if not (in_step and record.decided.context is None):
            context = ledger.context(record)
            if context != before:
                message["context"] = [plain(each) for each in context]
        if record.entry.user_id not in (None, ledger.user_id):
            message["user_id"] = record.entry.user_id
        messages.append(message)
        if content is not None:
            before.append(Message("assistant", content))
            in_step = in_step and echoed
    messages += map(plain, transcript[cursor:])
    fields = {"id": ledger.id, "user_id": ledger.user_id, "rating": ledger.rating}
    return known(fields) | {"ended": ledger.ended, "messages": messages}


def plain(message: Message) -> Json:
    if message.source is None:
        return {"role": message.role, "content": message.content}
    return {"role": message.role, "content": message.content or None, "source": message.source}


def scores(choice: Choice) -> list[Json]:
    columns = zip(choice.values, choice.uncertainties, choice.probabilities, strict=True)
    return [{"value": v, "uncertainty": u, "probability": p} for v, u, p in columns]


def moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


def known(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _words(turn: Turn) -> str | None:
    if turn.text is not None or turn.sent is None:
        return turn.text
    return turn.situation.candidates[turn.sent].text


def _echoes(message: Message, turn: Turn, words: str | None) -> bool:
    """Unless feedback gave the words, the history knows best: bots reword what they send."""
    if message.role != "assistant" or message.source is not None:
        return False
    return message.content == words or (turn.text is None and turn.sent is not None)


def _decision(record: Record, turn: Turn, content: str | None) -> Json:
    decided, choice = record.decided, record.decided.choice
    candidates = [from_candidate(each) for each in decided.candidates]
    for index, label in record.labels.items():
        candidates[index]["label"] = label
    listed = decided.offered or bool(record.labels)
    message = known(
        {
            "role": "assistant",
            "content": content,
            "decision_id": turn.decision_id,
            "time": moment(record.entry.time),
            "source": None if turn.sent is None else decided.candidates[turn.sent].source,
            "sent": turn.sent if listed else None,
            "probability": turn.probability,
            "label": record.label,
            "reward": turn.reward,
            "cost": record.cost,
            "candidates": candidates if listed else None,
            "features": decided.features,
            "replaces": decided.replaces,
            "policy": decided.policy,
            "experiment": decided.experiment,
            "index": decided.index,
            "scores": choice and scores(choice),
            "abstract_state": choice and choice.abstract_state,
            "fallback": decided.fallback,
            "shadow": decided.shadow or None,
        }
    )
    if turn.sent is None and content is not None:
        message["sent"] = None
    return message
