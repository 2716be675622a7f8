"""What routes get from the running process."""

from typing import Annotated

from fastapi import Depends, Path, Request

from nextact_service.errors import NotFound
from nextact_service.input.fields import check_id
from nextact_service.logs.streaming import Feed
from nextact_service.serving.desk import Desk
from nextact_service.settings import Settings
from nextact_storage.database import Database


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


async def _feed(request: Request) -> Feed:
    feed: Feed = request.app.state.feed
    return feed


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


def _possible(name: str, value: str) -> str:
    try:
        return check_id(value)
    except ValueError as error:
        raise NotFound(f"{name}: {error}") from None


async def _id(id: Annotated[str, Path(examples=["d1"])]) -> str:
    return _possible("id", id)


async def _name(name: Annotated[str, Path(examples=["default"])]) -> str:
    return _possible("name", name)


Db = Annotated[Database, Depends(_database)]
TheDesk = Annotated[Desk, Depends(_desk)]
TheFeed = Annotated[Feed, Depends(_feed)]
TheSettings = Annotated[Settings, Depends(_settings)]
PathId = Annotated[str, Depends(_id)]
PathName = Annotated[str, Depends(_name)]
