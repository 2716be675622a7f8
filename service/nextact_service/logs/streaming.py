"""Turns and feedback as they are committed, for any number of readers."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator
from contextlib import suppress

import msgspec

from nextact_service.errors import Busy
from nextact_service.logs.browsing import describe, position_of
from nextact_storage.database import Database, Unavailable
from nextact_storage.log.events import KINDS
from nextact_storage.log.head import read_head
from nextact_storage.log.reading import entries_after

_PAGE = 100
_PAGE_BYTES = 256 << 10
_MOST_READERS = 256
_KEEP_ALIVE_SECONDS = 15.0


class Feed:
    """Each reader pages through the log at its own pace, so a stalled one holds one page."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._listener = database.bus.listen("log")
        self._position = 0
        self._moved = asyncio.Event()
        self._readers = 0
        self._wanted = threading.Event()
        self._watcher: threading.Thread | None = None
        self._closed = False

    def start_of(self, cursor: str | None) -> int:
        """Where a reader starts: after its cursor, or else now."""
        if self._readers >= _MOST_READERS:
            raise Busy(f"this process already has {_MOST_READERS} streams open")
        with self._database.read() as connection:
            if cursor is None:
                return read_head(connection).position
            return position_of(connection, cursor)

    async def events(self, position: int) -> AsyncIterator[bytes]:
        """Server-sent events. An event's id is the cursor that resumes after it."""
        self._join()
        try:
            # Gives a reader that has had no event yet somewhere to resume from.
            yield b"id: %d\n\n" % position
            quiet_since = time.monotonic()
            while not self._closed:
                page = b""
                if position < self._position:
                    page, position = await self._read(position)
                else:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._moved.wait(), 1.0)
                if page or time.monotonic() - quiet_since > _KEEP_ALIVE_SECONDS:
                    yield page or b": keep-alive\n\n"
                    quiet_since = time.monotonic()
        finally:
            self._readers -= 1
            if not self._readers:
                self._wanted.clear()

    def close(self) -> None:
        """Ends every stream. Must be called on the event loop."""
        self._closed = True
        self._moved.set()

    def _join(self) -> None:
        self._readers += 1
        self._wanted.set()
        if self._watcher is None:
            loop = asyncio.get_running_loop()
            self._watcher = threading.Thread(target=self._watch, args=(loop,), daemon=True)
            self._watcher.start()

    async def _read(self, position: int) -> tuple[bytes, int]:
        try:
            return await asyncio.to_thread(self._page, position, self._position)
        except Unavailable:
            await asyncio.sleep(0.5)
            return b"", position

    def _page(self, position: int, committed: int) -> tuple[bytes, int]:
        with self._database.read() as connection:
            entries = entries_after(connection, position, _PAGE, ["turn", "feedback"], _PAGE_BYTES)
        page = b"".join(
            b"id: %d\nevent: %b\ndata: %b\n\n"
            % (each.position, KINDS[type(each.event)].encode(), msgspec.json.encode(describe(each)))
            for each in entries
        )
        return page, entries[-1].position if entries else committed

    def _watch(self, loop: asyncio.AbstractEventLoop) -> None:
        while self._wanted.wait() and not self._closed:
            with suppress(Unavailable, RuntimeError), self._database.read() as connection:
                position = read_head(connection).position
                if position > self._position:
                    loop.call_soon_threadsafe(self._advance, position)
            self._listener.wait()

    def _advance(self, position: int) -> None:
        self._position = position
        self._moved.set()
        self._moved = asyncio.Event()
