"""One API process."""

import socket
import sys
from collections.abc import Callable

import structlog
import uvicorn

from nextact_service import children
from nextact_service.api.app import create_app
from nextact_service.logs.streaming import Feed
from nextact_service.settings import Settings


class _Server(uvicorn.Server):
    """Ends the streams first, since uvicorn would wait for their readers to leave."""

    def __init__(self, config: uvicorn.Config, end_streams: Callable[[], None]) -> None:
        super().__init__(config)
        self._end_streams = end_streams

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        structlog.get_logger().info("ready")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._end_streams()
        await super().shutdown(sockets)


def serve(settings: Settings, listener: socket.socket) -> None:
    database = settings.connect()
    feed = Feed(database)
    app = create_app(settings, database, feed)
    children.collect_rarely()
    # The writer needs the interpreter lock after each statement, and waits this long for it.
    sys.setswitchinterval(0.0005)
    config = uvicorn.Config(
        app,
        lifespan="on",
        ws="none",
        access_log=False,
        log_config=None,
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=3,
    )
    _Server(config, feed.close).run([listener])
