import asyncio
import threading
from contextlib import suppress

import pytest

from benchmarks.server import free_port
from nextact_client import Client


class Link:
    """The network between a client and the service, which a test can break in several ways."""

    def __init__(self, service_port):
        self._service_port, self._port = service_port, free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self._listener, self._writers = None, []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def become(self, mode):
        """Cuts every connection, and treats new ones as the method of that name does."""
        asyncio.run_coroutine_threadsafe(self._become(mode), self._loop).result()

    def close(self):
        self.become("stopped")
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _become(self, mode):
        if self._listener and self._listener.is_serving():
            # asyncio leaks a connection that it has accepted but not yet served when it closes.
            self._loop.remove_reader(self._listener.sockets[0])
            for _ in range(10):
                await asyncio.sleep(0)
            self._listener.close()
        while self._writers:
            self._writers.pop().transport.abort()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, asyncio.sleep(0), return_exceptions=True)

        async def serve(reader, writer):
            self._writers.append(writer)
            with suppress(OSError, asyncio.CancelledError):
                await getattr(self, mode)(reader, writer)
            writer.close()

        if mode != "stopped":
            self._listener = await asyncio.start_server(serve, "127.0.0.1", self._port)

    async def up(self, reader, writer):
        answers, service = await asyncio.open_connection("127.0.0.1", self._service_port)
        self._writers.append(service)
        await asyncio.gather(_pipe(reader, service), _pipe(answers, writer))

    async def answers_lost(self, reader, _):
        await self.up(reader, None)

    async def hung(self, reader, _):
        await reader.read()

    async def dripping(self, _, writer):
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: 9999999\r\n\r\n")
        while not writer.is_closing():
            writer.write(b" ")
            await asyncio.sleep(0.01)

    async def bad_gateway(self, reader, writer):
        writer.write(b"HTTP/1.1 502 Bad Gateway\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
        await reader.read()

    async def login_page(self, reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 6\r\n\r\n<html>")
        await reader.read()


async def _pipe(reader, writer):
    while data := await reader.read(1 << 16):
        if writer:
            writer.write(data)


@pytest.fixture
def link(api):
    made = Link(api.base_url.port)
    made.become("up")
    yield made
    made.close()


@pytest.fixture
def client(api):
    with Client(str(api.base_url), deadline=60) as made:
        yield made


@pytest.fixture
def turns(api):
    """A dialogue's turns, as the log has them."""

    def read(dialogue_id):
        logged = api.get(f"/v1/dialogues/{dialogue_id}").raise_for_status().json()
        return [each for each in logged["messages"] if "decision_id" in each]

    return read
