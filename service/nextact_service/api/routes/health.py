"""Probes, status and metrics."""

import asyncio
import time
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from nextact_service import metrics
from nextact_service.api.state import Db, TheDesk
from nextact_service.errors import Busy
from nextact_service.status import Status, read_status
from nextact_storage.database import Unavailable

router = APIRouter(tags=["health"])
_STATUS_SECONDS = 3.0
_METRICS = {"content": {"text/plain": {"example": "nextact_selects_total 1042.0\n"}}}


class Probe(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def alive() -> Probe:
    return Probe()


@router.get("/readyz")
async def ready(desk: TheDesk) -> Probe:
    """Ready once the live policies are loaded. An outage after that does not stop selects."""
    if desk.catalog.revision < 0:
        raise Busy("the policies have not been read from the database yet")
    return Probe()


@router.get("/v1/status")
async def status(database: Db, desk: TheDesk) -> Status:
    reading = asyncio.to_thread(read_status, database, time.time(), desk.process())
    try:
        return await asyncio.wait_for(reading, _STATUS_SECONDS)
    except TimeoutError:
        raise Unavailable("it does not answer") from None


@router.get("/metrics", response_class=PlainTextResponse, responses={200: _METRICS})
async def read_metrics(database: Db, desk: TheDesk) -> PlainTextResponse:
    """For Prometheus. It answers during an outage too."""
    try:
        seen = await status(database, desk)
    except Unavailable:
        seen = None
    return PlainTextResponse(metrics.exposition(seen), media_type=CONTENT_TYPE_PLAIN_0_0_4)
