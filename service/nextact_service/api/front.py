"""The outermost layer: checks access, and answers the two hot routes itself.

FastAPI's middleware and dependency solving would cost a select about as much as scoring it does.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import BaseModel
from starlette.types import ASGIApp, Receive, Scope, Send

from nextact_service.api.access import Access
from nextact_service.api.bodies import encode, read_body
from nextact_service.api.problems import respond
from nextact_service.feedback import FeedbackRequest
from nextact_service.input.parsing import parse_json, validate
from nextact_service.selecting import SelectRequest
from nextact_service.serving.desk import Desk

_JSON = (b"content-type", b"application/json")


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
        method, path, headers = scope["method"], scope["path"], dict(scope["headers"])
        hot = self._hot.get(path) if method == "POST" else None
        try:
            self._access.check(method, path, headers)
            if hot:
                model, use = hot
                data = await read_body(receive, headers.get(b"content-length"))
                body = encode(await use(validate(model, parse_json(data)), len(data)))
        except Exception as error:
            return await respond(error)(scope, receive, send)
        if not hot:
            return await self._app(scope, receive, send)
        length = (b"content-length", b"%d" % len(body))
        await send({"type": "http.response.start", "status": 200, "headers": [_JSON, length]})
        return await send({"type": "http.response.body", "body": body})
