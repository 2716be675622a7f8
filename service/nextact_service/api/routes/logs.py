"""Dialogues and turns: import, export, paging and erasure."""

import io
import time
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from nextact_service.api.bodies import BodyStream, json_response
from nextact_service.api.state import Db, PathId, TheFeed
from nextact_service.formats.csv_export import export_csv
from nextact_service.input.chat import Offer
from nextact_service.logs import browsing, erasing
from nextact_service.logs.documents import ArmName, Document, PolicyName, Score
from nextact_service.logs.exporting import export
from nextact_service.logs.importing import ImportReport, import_dialogues

router = APIRouter(prefix="/v1", tags=["logs"])

Limit = Annotated[int, Query(ge=1, le=1_000)]
_LINES = "application/x-ndjson"
_CSV_SCHEMA = {"schema": {"type": "string"}, "example": "dialogue_id,role,content\r\nd1,user,Hello"}
_EVENTS = "text/event-stream"
_EVENTS_SCHEMA = {"schema": {"type": "string"}, "example": "id: 7\nevent: turn\ndata: {…}\n\n"}
_LINES_SCHEMA: dict[str, Any] = {
    "schema": {"type": "string", "description": "JSON Lines: one dialogue on each line."},
    "example": '{"id": "d1", "messages": [{"role": "user", "content": "Hello"}]}\n',
}


class DialoguePage(BaseModel):
    dialogues: list[Document]
    next: str | None = Field(description="The `after` of the next page. Null on the last.")


class LoggedTurn(BaseModel):
    """A turn as it was decided. Feedback that came later is in its dialogue."""

    cursor: str
    decision_id: str
    dialogue_id: str
    user_id: str | None
    turn: int
    time: datetime
    new_messages: list[dict[str, str | None]] = Field(description="Those since the last turn.")
    candidates: list[Offer]
    features: dict[str, bool | float | str] | None
    index: int | None
    sent: int | None
    probability: float | None
    scores: list[Score] | None
    abstract_state: str | None
    policy: PolicyName | None
    experiment: ArmName | None
    fallback: str | None
    replaces: str | None


class TurnPage(BaseModel):
    turns: list[LoggedTurn]
    next: str = Field(description="Always usable as `after`.")


class Erasure(BaseModel):
    erased: int = Field(description="How many dialogues there were.")


@router.post(
    "/dialogues",
    openapi_extra={"requestBody": {"required": True, "content": {_LINES: _LINES_SCHEMA}}},
)
def import_(request: Request, database: Db) -> ImportReport:
    """Streams dialogues in, gzipped or not. A bad line is named, and the rest is imported."""
    return import_dialogues(database, io.BufferedReader(BodyStream(request.receive), 1 << 16))


@router.get(
    "/export",
    response_class=Response,
    responses={200: {"content": {_LINES: _LINES_SCHEMA, "text/csv": _CSV_SCHEMA}}},
)
def export_(database: Db, format: Literal["jsonl", "csv"] = "jsonl") -> Response:
    """Streams every dialogue out: a line for each, or in CSV a row for each message."""
    if format == "csv":
        return StreamingResponse(export_csv(database), media_type="text/csv")
    return StreamingResponse(export(database), media_type=_LINES)


@router.get("/dialogues", response_model=DialoguePage)
def list_dialogues(
    database: Db,
    after: str | None = None,
    limit: Limit = 100,
    order: Literal["oldest", "newest"] = "oldest",
) -> Response:
    return json_response(browsing.page_of_dialogues(database, after, limit, order == "newest"))


@router.get("/dialogues/{id:path}", response_model=Document)
def read_dialogue(dialogue_id: PathId, database: Db) -> Response:
    return json_response(browsing.read_dialogue(database, dialogue_id))


@router.delete("/dialogues/{id:path}")
def erase_dialogue(dialogue_id: PathId, database: Db) -> Erasure:
    """Erases the dialogue's text for good. Weights are not unlearned."""
    return Erasure(erased=erasing.erase_dialogue(database, dialogue_id, time.time()))


@router.delete("/users/{id:path}")
def erase_user(user_id: PathId, database: Db) -> Erasure:
    """Erases every dialogue in which the user took part."""
    return Erasure(erased=erasing.erase_user(database, user_id, time.time()))


@router.get("/turns", response_model=TurnPage)
def list_turns(database: Db, after: str = "0", limit: Limit = 100) -> Response:
    """Turns in the order of their commits, with no gap and no repeat."""
    return json_response(browsing.page_of_turns(database, after, limit))


@router.get(
    "/turns/stream",
    response_class=Response,
    responses={200: {"content": {_EVENTS: _EVENTS_SCHEMA}}},
)
def stream_turns(
    feed: TheFeed, after: str | None = None, last_event_id: Annotated[str | None, Header()] = None
) -> Response:
    """Events `turn` and `feedback`, from now or from a cursor. `Last-Event-ID` resumes."""
    events = feed.events(feed.start_of(last_event_id or after))
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(events, media_type=_EVENTS, headers=headers)
