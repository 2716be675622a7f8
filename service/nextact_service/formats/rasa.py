"""Rasa trackers. Each session becomes a dialogue, and each action's name its reply's `source`."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import BaseModel, Field

from nextact_service.formats.format import Format
from nextact_service.input.fields import Id, Text
from nextact_service.input.parsing import validate
from nextact_service.logs.documents import Json

_HOUSEKEEPING = ("action_listen", "action_session_start", "action_restart", "action_back")
_TAKES_BACK = {"rewind": "user", "undo": "action"}


class _Event(BaseModel):
    event: Text
    timestamp: Annotated[float, Field(ge=0, lt=1e11)] | None = None
    text: Text | None = None
    name: object = None


class _Tracker(BaseModel):
    sender_id: Id | None = None
    events: list[_Event]


def convert(record: Json) -> Iterator[Json]:
    tracker = validate(_Tracker, record.get("tracker", record))
    for session in _sessions(tracker.events):
        if any(event.event in ("user", "bot") for event in session):
            # A sender comes back, and a tracker may hold only the latest session.
            began = session[0].timestamp
            identity = tracker.sender_id and began and f"{tracker.sender_id[:230]}@{began:.3f}"
            messages = list(_messages(session))
            yield {"id": identity or None, "user_id": tracker.sender_id, "messages": messages}


def _sessions(events: list[_Event]) -> Iterator[list[_Event]]:
    session: list[_Event] = []
    for event in events:
        if event.event in ("session_started", "restart"):
            yield session
            session = []
        elif kind := _TAKES_BACK.get(event.event):
            while session and session.pop().event != kind:
                pass
        elif event.event in ("user", "bot", "action"):
            session.append(event)
    yield session


def _messages(session: list[_Event]) -> Iterator[Json]:
    source = None
    for event, following in zip(session, [*session[1:], None], strict=True):
        if event.event == "user":
            source = None
            yield {"role": "user", "content": event.text}
        elif event.event == "bot":
            yield {
                "role": "assistant",
                "content": event.text,
                "source": source,
                "time": event.timestamp,
            }
        else:
            source = None if event.name in _HOUSEKEEPING else event.name
            if source and not (following and following.event == "bot"):
                yield {"role": "assistant", "content": None, "source": source}


FORMAT = Format("rasa", ({"events"}, {"tracker"}), {"sender_id"}, convert)
