"""The log on standard error: readable at a terminal, JSON elsewhere, and never users' text."""

import logging
import sys
import traceback
from contextlib import suppress

import structlog
from structlog.typing import EventDict, Processor


def configure() -> None:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _without_messages,
    ]
    readable = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    render: Processor = readable if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    structlog.configure([*shared, render], logger_factory=lambda *_: _Writer(sys.stderr))
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(render, foreign_pre_chain=shared))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)


class _Writer(structlog.WriteLogger):
    """A full disk must not also kill the thread that reports it."""

    def msg(self, message: str) -> None:
        with suppress(OSError):
            super().msg(message)

    info = warning = error = exception = msg


def _without_messages(_: object, __: str, event: EventDict) -> EventDict:
    """Keeps an exception's type and frames. Its message may quote what a user wrote."""
    info = event.pop("exc_info", None)
    error = info[1] if isinstance(info, tuple) else sys.exception() if info is True else info
    if error:
        frames = "".join(traceback.format_tb(error.__traceback__))
        event["exception"] = f"{frames}{type(error).__qualname__}"
    return event
