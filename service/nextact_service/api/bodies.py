"""Reading request bodies within the limits, and writing answers."""

import asyncio
import io
from collections.abc import Callable, Coroutine
from typing import Any

import msgspec
from anyio import from_thread
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from nextact_service.errors import Busy, Problem
from nextact_service.input.parsing import MAX_BYTES, inflate, parse_json, too_large

encode = msgspec.json.Encoder().encode

_UPLOADING_BYTES = 8 * MAX_BYTES
_UPLOAD_SECONDS = 60


def json_response(fields: object) -> Response:
    return Response(encode(fields), media_type="application/json")


async def read_body(receive: Receive, length: bytes | str | None) -> bytes:
    if length and int(length) > MAX_BYTES:
        raise too_large("the body")
    chunk, more = await _read_chunk(receive)
    return inflate(await _uploads.finish(chunk, receive) if more else chunk)


class _Uploads:
    """Bodies that come in parts. Together they may hold only so much of this process's memory."""

    def __init__(self) -> None:
        self._held = 0

    async def finish(self, start: bytes, receive: Receive) -> bytes:
        body, more = bytearray(start), True
        self._held += len(body)
        try:
            async with asyncio.timeout(_UPLOAD_SECONDS):
                while more:
                    chunk, more = await _read_chunk(receive)
                    body += chunk
                    self._held += len(chunk)
                    if len(body) > MAX_BYTES:
                        raise too_large("the body")
                    if more and self._held > _UPLOADING_BYTES:
                        raise Busy("too many large bodies are arriving at once")
            return bytes(body)
        except TimeoutError:
            raise Problem(f"the body did not arrive within {_UPLOAD_SECONDS} seconds") from None
        finally:
            self._held -= len(body)


_uploads = _Uploads()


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
