"""The dashboard's files, which need no key and hold no data, and the routes that only it needs."""

import time
from pathlib import Path
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse
from pydantic import BaseModel

from nextact_models.dialogue.training import AbstractionKind, Algorithm
from nextact_service.api.state import Db, TheDesk
from nextact_service.dashboard.labelling import Tasks, most_uncertain
from nextact_service.dashboard.overview import Overview, Window, read_overview
from nextact_service.errors import NotFound
from nextact_service.policies import Name
from nextact_service.training.examples import with_examples
from nextact_storage.policies import DEFAULT, read_versions

router = APIRouter(tags=["dashboard"])

_STATIC = Path(__file__).parent / "static"
_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_FILES = {
    path.relative_to(_STATIC).as_posix(): path
    for path in _STATIC.rglob("*")
    if path.suffix in _TYPES
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        # The browser itself then refuses to turn any string into markup.
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class TrainingOptions(BaseModel):
    algorithms: list[Algorithm]
    abstractions: list[AbstractionKind]


@router.get("/", include_in_schema=False)
async def shell() -> FileResponse:
    return await static_file("index.html")


@router.get("/static/{name:path}", include_in_schema=False)
async def static_file(name: str) -> FileResponse:
    if name not in _FILES:
        raise NotFound("the dashboard has no such file")
    return FileResponse(_FILES[name], headers=_HEADERS, media_type=_TYPES[_FILES[name].suffix])


@router.get("/v1/dashboard/overview")
def overview(database: Db, window: Window = "all") -> Overview:
    """Traffic, outcomes and sources of the dialogues that began in the window."""
    return read_overview(database, window, time.time())


@router.get("/v1/dashboard/labelling")
def labelling(
    database: Db, desk: TheDesk, limit: Annotated[int, Query(ge=1, le=200)] = 20
) -> Tasks:
    """Recent turns without a label, those where the default policy is least sure first."""
    policy = desk.catalog.load(DEFAULT).policy
    assert policy is not None
    return most_uncertain(database, policy, limit)


@router.get("/v1/dashboard/report", include_in_schema=False)
def report(
    database: Db,
    policy: Annotated[Name, Query(examples=[DEFAULT])],
    version: Annotated[int, Query(ge=1, lt=2**31, examples=[1])],
) -> dict[str, Any]:
    """Any version's training report, with users' words beside its abstract states."""
    with database.read() as connection:
        found = read_versions(connection, policy, version)
    if not found:
        raise NotFound(f"version: the policy {policy!r} has no version {version}")
    return with_examples(database, found[0].report)


@router.get("/v1/dashboard/training-options")
async def training_options() -> TrainingOptions:
    """What a training can be asked for with no further setting. The defaults come first."""
    abstractions = [kind for kind in get_args(AbstractionKind) if kind != "features"]
    return TrainingOptions(algorithms=list(get_args(Algorithm)), abstractions=abstractions)
