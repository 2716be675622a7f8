"""Puts the API together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

from nextact_service.api import problems
from nextact_service.api.access import Access
from nextact_service.api.front import Front
from nextact_service.api.routes import health, logs, policies, serving, trainings
from nextact_service.serving.desk import Desk
from nextact_service.settings import Settings


def create_app(settings: Settings) -> Front:
    database = settings.connect()
    desk = Desk(database, settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await asyncio.to_thread(desk.close)
        database.close()

    app = FastAPI(
        title="nextact",
        summary="Picks the reply that leads to the best whole conversation.",
        version=version("nextact"),
        lifespan=lifespan,
        responses=problems.RESPONSES,
        # For the OpenAPI document alone: `Front` has checked the key before a route is reached.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        redirect_slashes=False,
        redoc_url=None,
    )
    app.state.database, app.state.desk, app.state.settings = database, desk, settings
    problems.install(app)
    for routes in (serving, logs, trainings, policies, health):
        app.include_router(routes.router)
    return Front(app, Access(settings), desk)
