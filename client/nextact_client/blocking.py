"""The same client for code without asyncio. Its calls run on an event loop of its own thread.

A blocking socket has only timeouts per read, which a dripping answer or a hung name lookup
outlasts. A task can be cancelled at any point, and can deliver late reports between calls.
"""

import asyncio
import atexit
import os
import threading
from collections.abc import Callable, Coroutine, Generator, Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial, wraps
from typing import Any, Concatenate, Self

import httpx2

from nextact_client.answers import Decision, FeedbackEvent, TurnEvent
from nextact_client.client import AsyncClient
from nextact_client.dialogue import AsyncDialogue
from nextact_client.requests import Id


class _Loop:
    def __init__(self) -> None:
        self.pid = os.getpid()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="nextact", daemon=True)
        self._thread.start()

    def run[T](self, call: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(call, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C, nobody will send what it picks.

    def close(self) -> None:
        self.run(self._wind_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _wind_down(self) -> None:
        """Frees the threads that still wait for a call, such as one that reads a stream."""
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._loop.shutdown_asyncgens()


class _Front[Inner]:
    def _enter(self) -> tuple[Inner, _Loop]:
        raise NotImplementedError


def _blocking[Inner, **P, T](
    method: Callable[Concatenate[Inner, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[_Front[Inner], P], T]:
    @wraps(method)
    def call(self: _Front[Inner], /, *args: P.args, **kwargs: P.kwargs) -> T:
        inner, loop = self._enter()
        return loop.run(method(inner, *args, **kwargs))

    return call


class Client(_Front[AsyncClient]):
    """`AsyncClient` without `await`. Threads may share one, and it may be made before a fork."""

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        deadline: float = 1.0,
        transport: httpx2.AsyncBaseTransport | None = None,
    ) -> None:
        self._make = partial(AsyncClient, url, api_key, deadline=deadline, transport=transport)
        self._inner = self._make()
        self._loop: _Loop | None = None
        self._starting = threading.Lock()

    select = _blocking(AsyncClient.select)
    feedback = _blocking(AsyncClient.feedback)
    request = _blocking(AsyncClient.request)
    flush = _blocking(AsyncClient.flush)

    @property
    def waiting(self) -> int:
        return self._inner.waiting

    @property
    def lost(self) -> int:
        return self._inner.lost

    def dialogue(
        self, id: Id | None = None, *, user_id: Id | None = None, messages: Iterable[object] = ()
    ) -> Dialogue:
        return Dialogue(self, self._inner.dialogue(id, user_id=user_id, messages=messages))

    def stream(self, after: str | None = None) -> Generator[TurnEvent | FeedbackEvent]:
        inner, loop = self._enter()
        events = inner.stream(after)
        # Closing the client ends the iteration. A dropped `events` is closed by its loop.
        with suppress(CancelledError):
            while self._loop is loop:
                yield loop.run(anext(events))

    def close(self, seconds: float = 5.0) -> None:
        """As `AsyncClient.close`. It also runs when the program exits."""
        atexit.unregister(self.close)
        loop, self._loop = self._loop, None
        if loop and loop.pid == os.getpid():
            loop.run(self._inner.close(seconds))
            loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _enter(self) -> tuple[AsyncClient, _Loop]:
        with self._starting:
            if self._loop and self._loop.pid != os.getpid():
                # The thread, the connections and the backlog are the parent's.
                self._inner, self._loop = self._make(), None
            if self._loop is None:
                self._loop = _Loop()
                atexit.register(self.close)
            return self._inner, self._loop


class Dialogue(_Front[AsyncDialogue]):
    """`AsyncDialogue` without `await`."""

    def __init__(self, client: Client, inner: AsyncDialogue) -> None:
        self._client, self._inner = client, inner
        self.id, self.user = inner.id, inner.user

    select = _blocking(AsyncDialogue.select)
    feedback = _blocking(AsyncDialogue.feedback)

    @property
    def messages(self) -> list[Any]:
        return self._inner.messages

    @property
    def last(self) -> Decision[Any] | None:
        return self._inner.last

    def _enter(self) -> tuple[AsyncDialogue, _Loop]:
        self._inner.client, loop = self._client._enter()
        return self._inner, loop
