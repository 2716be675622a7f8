"""The outermost layer: checks access, observes, and answers the two hot routes itself.

FastAPI's middleware and dependency solving would cost a select about as much as scoring it does.
"""

import random
import re
from collections.abc import Awaitable, Callable
from time import perf_counter
from typing import Any

import structlog
from pydantic import BaseModel
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nextact_service import metrics
from nextact_service.api.access import Access
from nextact_service.api.bodies import encode, read_body
from nextact_service.api.problems import respond
from nextact_service.feedback import FeedbackRequest
from nextact_service.input.parsing import parse_json, validate
from nextact_service.selecting import SelectRequest
from nextact_service.serving.desk import Desk

_log = structlog.get_logger()
_JSON = (b"content-type", b"application/json")
_REQUEST_ID = b"x-request-id"
_is_plain = re.compile(rb"[\w.:=-]{1,128}").fullmatch
_METHODS = frozenset({"GET", "HEAD", "POST", "PATCH", "PUT", "DELETE", "OPTIONS"})


class Front:
    def __init__(self, app: ASGIApp, access: Access, desk: Desk) -> None:
        self._app, self._access = app, access
        self._hot: dict[str, tuple[type[BaseModel], Callable[[Any, int], Awaitable[object]]]] = {
            "/v1/select": (SelectRequest, desk.select),
            "/v1/feedback": (FeedbackRequest, desk.feedback),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = perf_counter()
        method, path, headers = scope["method"], scope["path"], dict(scope["headers"])
        request_id = headers.get(_REQUEST_ID)
        if request_id is None or not _is_plain(request_id):
            request_id = b"%016x" % random.getrandbits(64)
        hot = self._hot.get(path) if method == "POST" else None
        failure = body = None
        try:
            self._access.check(method, path, headers)
            if hot:
                model, use = hot
                data = await read_body(receive, headers.get(b"content-length"))
                body = encode(await use(validate(model, parse_json(data)), len(data)))
        except Exception as error:
            failure = error
        if body is None:
            with structlog.contextvars.bound_contextvars(request_id=request_id.decode()):
                app = respond(failure) if failure else self._app
                observed = _observed(send, scope, path if hot else "other", request_id, started)
                return await app(scope, receive, observed)
        fields = [_JSON, (b"content-length", b"%d" % len(body)), (_REQUEST_ID, request_id)]
        seconds = perf_counter() - started
        await send({"type": "http.response.start", "status": 200, "headers": fields})
        await send({"type": "http.response.body", "body": body})
        return metrics.requests(method, path, 200).observe(seconds)


def _observed(send: Send, scope: Scope, unrouted: str, request_id: bytes, started: float) -> Send:
    """Counts the request, and logs it if it failed or changed something."""

    async def observe(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message.get("headers", ()), (_REQUEST_ID, request_id)]
            status, seconds = message["status"], perf_counter() - started
            method = scope["method"] if scope["method"] in _METHODS else "other"
            # The route's pattern, since a path may hold a user's id.
            route = getattr(scope.get("route"), "path_format", unrouted)
            metrics.requests(method, route, status).observe(seconds)
            if status >= 400 or method not in ("GET", "HEAD"):
                ms = round(1000 * seconds, 1)
                _log.info("request", method=method, route=route, status=status, ms=ms)
        await send(message)

    return observe
