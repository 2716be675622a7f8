"""Puts the API together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

from nextact_service.api import openapi, problems
from nextact_service.api.access import Access
from nextact_service.api.front import Front
from nextact_service.api.routes import (
    evaluations,
    experiments,
    explanations,
    health,
    logs,
    policies,
    serving,
    trainings,
)
from nextact_service.dashboard import routes as dashboard
from nextact_service.logs.streaming import Feed
from nextact_service.serving.desk import Desk
from nextact_service.settings import Settings
from nextact_storage.database import Database


def create_app(settings: Settings, database: Database, feed: Feed) -> Front:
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
        # Both pages would run scripts from a CDN, with this server's rights.
        docs_url=None,
        redoc_url=None,
    )
    app.state.database, app.state.desk, app.state.settings = database, desk, settings
    app.state.feed = feed
    problems.install(app)
    openapi.install(app)
    subjects = (serving, explanations, logs, trainings, policies, evaluations, experiments)
    for routes in (*subjects, health, dashboard):
        app.include_router(routes.router)
    return Front(app, Access(settings), desk)
