"""Pages of dialogues and of turns."""

from typing import Any

from msgspec import to_builtins
from sqlalchemy import Connection

from nextact_service.errors import Invalid, NotFound
from nextact_service.input.chat import from_candidate
from nextact_service.logs.documents import Json
from nextact_service.logs.exporting import document, moment, plain, scores
from nextact_storage.database import Database
from nextact_storage.log.events import Decided, Entry, Feedback
from nextact_storage.log.head import read_head
from nextact_storage.log.reading import entries_after, page_of_ledgers, read_ledgers


def read_dialogue(database: Database, dialogue_id: str) -> Json:
    with database.read() as connection:
        ledger = read_ledgers(connection, [dialogue_id]).get(dialogue_id)
    if ledger is None:
        raise NotFound("no dialogue has this id")
    return document(ledger)


def page_of_dialogues(
    database: Database, after: str | None, limit: int, newest_first: bool
) -> Json:
    with database.read() as connection:
        start = None if after is None else position_of(connection, after)
        ledgers, cursor = page_of_ledgers(connection, start, limit, newest_first=newest_first)
    return {"dialogues": [document(each) for each in ledgers], "next": cursor and str(cursor)}


def page_of_turns(database: Database, after: str, limit: int) -> Json:
    with database.read() as connection:
        start = position_of(connection, after)
        entries = entries_after(connection, start, limit, kinds=["turn"])
    cursor = entries[-1].position if entries else start
    return {"turns": [describe(entry) for entry in entries], "next": str(cursor)}


def position_of(connection: Connection, cursor: str) -> int:
    well_formed = cursor.isascii() and cursor.isdigit() and len(cursor) < 20
    if not well_formed or int(cursor) > read_head(connection).position:
        raise Invalid.fields({"after": "is not a cursor of this log; 0 is its start"})
    return int(cursor)


def describe(entry: Entry) -> Json:
    """A turn as it was decided, or one piece of feedback as it was given."""
    fields: dict[str, Any] = {
        "cursor": str(entry.position),
        "decision_id": entry.decision_id,
        "dialogue_id": entry.dialogue_id,
        "time": moment(entry.time),
    }
    match entry.event:
        case Decided() as turn:
            fields |= {
                "user_id": entry.user_id,
                "turn": turn.turn,
                "new_messages": [plain(each) for each in turn.messages[turn.aside :]],
                "candidates": [from_candidate(each) for each in turn.candidates],
                "features": turn.features,
                "index": turn.index,
                "sent": turn.sent,
                "probability": turn.probability,
                "scores": turn.choice and scores(turn.choice),
                "abstract_state": turn.choice and turn.choice.abstract_state,
                "policy": turn.policy,
                "experiment": turn.experiment,
                "fallback": turn.fallback,
                "replaces": turn.replaces,
            }
            fields |= to_builtins(turn.feedback or {})
        case Feedback() as feedback:
            fields |= to_builtins(feedback)
    return fields
