"""Training jobs."""

import time
from typing import Annotated

from fastapi import APIRouter, Query

from nextact_service import jobs
from nextact_service.api.bodies import JsonRoute
from nextact_service.api.state import Db, PathId
from nextact_service.training import requests
from nextact_service.training.requests import KIND, TrainingList, TrainingRequest, TrainingView

router = APIRouter(prefix="/v1/trainings", tags=["trainings"], route_class=JsonRoute)


@router.post("", status_code=202)
def start_training(database: Db, body: TrainingRequest | None = None) -> TrainingView:
    """Queues a training for a worker."""
    with database.write() as connection:
        job = requests.submit(connection, body or TrainingRequest(), time.time())
    return requests.view(database, job)


@router.get("")
def list_trainings(database: Db, limit: Annotated[int, Query(ge=1, le=200)] = 20) -> TrainingList:
    """The latest first."""
    return requests.latest(database, limit)


@router.get("/{id}")
def read_training(job_id: PathId, database: Db) -> TrainingView:
    """Once this says `promoted`, the new version answers the next select."""
    return requests.view(database, jobs.find(database, KIND, job_id))


@router.delete("/{id}")
def cancel_training(job_id: PathId, database: Db) -> TrainingView:
    return requests.view(database, jobs.cancel(database, KIND, job_id, time.time()))
