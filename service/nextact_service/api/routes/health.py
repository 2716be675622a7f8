"""Probes and status."""

import time
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from nextact_service.api.state import Db, TheDesk
from nextact_service.errors import Busy
from nextact_service.status import Status, read_status

router = APIRouter(tags=["health"])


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
def status(database: Db, desk: TheDesk) -> Status:
    return read_status(database, time.time(), desk.process())
