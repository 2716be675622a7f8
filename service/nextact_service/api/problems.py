"""Every error leaves as an RFC 9457 problem document."""

from http import HTTPStatus
from typing import Any

import msgspec
import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from nextact_service.errors import Busy, Problem
from nextact_service.input.fields import clean
from nextact_service.input.parsing import invalid
from nextact_storage.database import Unavailable

MEDIA_TYPE = "application/problem+json"
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    500: {"Connection": "close"},  # uvicorn closes it, and the caller's next request would fail.
    503: {"Retry-After": "1"},
}
_log = structlog.get_logger()


class FieldError(BaseModel):
    field: str
    detail: str


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError | dict[str, Any]] = []


RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {
        "description": "A problem document that names the cause.",
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDocument"}}},
        "model": ProblemDocument,
    }
    for status in ("4XX", "5XX")
}


def respond(error: Exception) -> Response:
    headers: dict[str, str] = {}
    match error:
        case HTTPException(
            __cause__=Problem() as cause
        ):  # FastAPI wraps what reading a body raises.
            return respond(cause)
        case HTTPException():
            problem = Problem(str(error.detail))
            problem.status, headers = error.status_code, dict(error.headers or {})
        case RequestValidationError():
            problem = invalid(each | {"loc": each["loc"][1:]} for each in error.errors())
        case Unavailable():
            problem = Busy(f"the database is unavailable: {error}")
        case ClientDisconnect():
            problem = Problem("the request was cut short")
        case Problem():
            problem = error
        case _:
            _log.error("a request failed", exc_info=error)
            problem = Problem("something went wrong here; the server's log has the cause")
            problem.status = 500
    status = problem.status
    document = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    body = msgspec.json.encode({**document, "detail": clean(problem.detail), **problem.extensions})
    return Response(body, status, headers | _HEADERS.get(status, {}), MEDIA_TYPE)


def install(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return respond(error)

    for kind in (HTTPException, RequestValidationError, Unavailable, ClientDisconnect, Problem):
        app.add_exception_handler(kind, handle)
    app.add_exception_handler(Exception, handle)
