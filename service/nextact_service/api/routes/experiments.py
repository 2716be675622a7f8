"""A/B tests."""

import time
from typing import Annotated

from fastapi import APIRouter, Query

from nextact_service.api.bodies import JsonRoute
from nextact_service.api.state import Db, PathName, TheSettings
from nextact_service.experiments import requests, views
from nextact_service.experiments.requests import ExperimentChange, ExperimentRequest
from nextact_service.experiments.views import ExperimentList, ExperimentView

router = APIRouter(prefix="/v1/experiments", tags=["experiments"], route_class=JsonRoute)


@router.post("", status_code=201)
def start_experiment(
    body: ExperimentRequest, database: Db, settings: TheSettings
) -> ExperimentView:
    """It routes the next select that names no policy. One experiment runs at a time."""
    requests.start(database, body, time.time())
    return read_experiment(body.name, database, settings)


@router.get("")
def list_experiments(
    database: Db, settings: TheSettings, limit: Annotated[int, Query(ge=1, le=200)] = 20
) -> ExperimentList:
    """The latest first."""
    return views.latest(database, limit, settings.outcome_window_hours, time.time())


@router.get("/{name:path}")
def read_experiment(name: PathName, database: Db, settings: TheSettings) -> ExperimentView:
    """Holds all feedback acknowledged so far, and stays valid however often it is read."""
    return views.read(database, name, settings.outcome_window_hours, time.time())


@router.patch("/{name:path}")
def change_experiment(
    name: PathName, body: ExperimentChange, database: Db, settings: TheSettings
) -> ExperimentView:
    """New weights deal new units alone. Stopping gives all the traffic to the arm in `serve`."""
    requests.change(database, name, body)
    return read_experiment(name, database, settings)
