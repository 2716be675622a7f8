"""One API process."""

import gc
import socket

import uvicorn

from nextact_service.api.app import create_app
from nextact_service.settings import Settings


def serve(settings: Settings, listener: socket.socket) -> None:
    app = create_app(settings)
    # Torch leaves a million objects behind. A full collection over them would stall a select.
    gc.freeze()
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
    uvicorn.Server(config).run([listener])
