"""HTTP: one attempt, or as many as fit in a deadline."""

import asyncio
import json
import random
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

import httpx2
import msgspec

from nextact_client.errors import Refused, Unreachable

_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 1.0
_TRY_LATER = (408, 425, 429)
# The service writes to a stream every 15 seconds, so one that is silent for 40 is dead.
_STREAM_TIMEOUTS = httpx2.Timeout(40.0, connect=5.0).as_dict()
# Shorter than the 5 seconds after which uvicorn closes an idle connection.
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=4.0)


def pauses() -> Iterator[float]:
    """Growing and jittered, so that many clients do not come back in step."""
    pause = _FIRST_PAUSE
    while True:
        yield pause * random.uniform(0.5, 1.0)
        pause = min(2 * pause, _LONGEST_PAUSE)


class Wire:
    """Uses a bare transport: no call needs cookies, redirects or the merging of URLs."""

    def __init__(
        self, url: str, api_key: str | None, transport: httpx2.AsyncBaseTransport | None
    ) -> None:
        self._base = url.rstrip("/")
        if not self._base.lower().startswith(("http://", "https://")):
            raise ValueError("the URL must start with http:// or https://")
        self._urls = {
            path: httpx2.URL(self._base + path) for path in ("/v1/select", "/v1/feedback")
        }
        self._headers = {"content-type": "application/json"}
        if api_key:
            # Else each request would fail as if the service were down, in words that quote the key.
            if not (api_key.isascii() and api_key.isprintable() and api_key == api_key.strip()):
                raise ValueError("the key must be printable ASCII, with no space around it")
            self._headers["authorization"] = f"Bearer {api_key}"
        self._transport = transport or httpx2.AsyncHTTPTransport(limits=_LIMITS)

    async def call[T](
        self, method: str, path: str, body: bytes, kind: type[T], seconds: float, *, retry: bool
    ) -> T:
        """Returns or raises within `seconds`, whatever the other end does."""
        cause, waits = f"no answer in {seconds:g} s", pauses()
        try:
            async with asyncio.timeout(seconds):
                while True:
                    try:
                        return await self._attempt(method, path, body, kind)
                    except Unreachable as error:
                        if not retry:
                            raise
                        cause = str(error)
                    await asyncio.sleep(next(waits))
        except TimeoutError:
            raise Unreachable(cause) from None

    async def events(self, path: str) -> AsyncGenerator[httpx2.ServerSentEvent]:
        request = httpx2.Request(
            "GET",
            self._base + path,
            headers={**self._headers, "accept": "text/event-stream"},
            extensions={"timeout": _STREAM_TIMEOUTS},
        )
        with _failures():
            async with aclosing(await self._transport.handle_async_request(request)) as response:
                response.request = request
                await _check(response)
                async for event in httpx2.EventSource(response, max_event_size=None):
                    yield event

    async def close(self) -> None:
        await self._transport.aclose()

    async def _attempt[T](self, method: str, path: str, body: bytes, kind: type[T]) -> T:
        url = self._urls.get(path) or self._base + path
        request = httpx2.Request(method, url, headers=self._headers, content=body)
        with _failures():
            async with aclosing(await self._transport.handle_async_request(request)) as response:
                await _check(response)
                data = await response.aread()
        return decode(data or b"null", kind)


def decode[T](data: bytes | str, kind: type[T]) -> T:
    try:
        return msgspec.convert(json.loads(data), kind)
    except (ValueError, msgspec.ValidationError) as error:
        raise Unreachable(f"the answer is not nextact's: {error}") from None


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except (httpx2.RequestError, OSError) as error:
        raise Unreachable(f"{type(error).__name__}: {error}".removesuffix(": ")) from None


async def _check(response: httpx2.Response) -> None:
    if response.is_success:
        return
    status, data = response.status_code, await response.aread()
    try:
        problem: Any = json.loads(data)
        detail = str(problem["detail"])
    except ValueError, TypeError, KeyError:
        detail = response.reason_phrase
    if status >= 500 or status in _TRY_LATER:
        raise Unreachable(f"{status}: {detail}")
    raise Refused(status, detail)
