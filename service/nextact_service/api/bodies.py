"""Reading request bodies within the limits, and writing answers."""

import io
from collections.abc import Callable, Coroutine
from typing import Any

import msgspec
from anyio import from_thread
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from nextact_service.input.parsing import MAX_BYTES, inflate, parse_json, too_large

encode = msgspec.json.Encoder().encode


def json_response(fields: object) -> Response:
    return Response(encode(fields), media_type="application/json")


async def read_body(receive: Receive, length: bytes | str | None) -> bytes:
    if length and int(length) > MAX_BYTES:
        raise too_large("the body")
    chunks, size, more = [], 0, True
    while more:
        chunk, more = await _read_chunk(receive)
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_BYTES:
            raise too_large("the body")
    return inflate(b"".join(chunks))


async def _read_chunk(receive: Receive) -> tuple[bytes, bool]:
    message = await receive()
    if message["type"] != "http.request":
        raise ClientDisconnect
    return message.get("body", b""), message.get("more_body", False)


class BodyStream(io.RawIOBase):
    """A request's body as a file, for a worker thread to read at its own pace."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._rest, self._more = memoryview(b""), True

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while self._more and not self._rest:
            chunk, self._more = from_thread.run(_read_chunk, self._receive)
            self._rest = memoryview(chunk)
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count


class _JsonRequest(Request):
    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            self._body = await read_body(self.receive, self.headers.get("content-length"))
        return self._body

    async def json(self) -> Any:
        return parse_json(await self.body())


class JsonRoute(APIRoute):
    """Reads a body as JSON whatever its Content-Type says, since `curl -d` says it is a form."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def as_json(request: Request) -> Response:
            others = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
            request.scope["headers"] = [*others, (b"content-type", b"application/json")]
            return await handle(_JsonRequest(request.scope, request.receive))

        return as_json
