"""Off-policy evaluation jobs."""

import time
from typing import Annotated

from fastapi import APIRouter, Query

from nextact_service import jobs
from nextact_service.api.bodies import JsonRoute
from nextact_service.api.state import Db, PathId
from nextact_service.evaluations import requests
from nextact_service.evaluations.requests import (
    KIND,
    EvaluationList,
    EvaluationRequest,
    EvaluationView,
)

router = APIRouter(prefix="/v1/evaluations", tags=["evaluations"], route_class=JsonRoute)


@router.post("", status_code=202)
def start_evaluation(database: Db, body: EvaluationRequest | None = None) -> EvaluationView:
    """Queues an estimate, from the log alone, of what each policy is worth per dialogue."""
    with database.write() as connection:
        return requests.view(requests.submit(connection, body or EvaluationRequest(), time.time()))


@router.get("")
def list_evaluations(
    database: Db, limit: Annotated[int, Query(ge=1, le=200)] = 20
) -> EvaluationList:
    """The latest first."""
    return requests.latest(database, limit)


@router.get("/{id}")
def read_evaluation(job_id: PathId, database: Db) -> EvaluationView:
    return requests.view(jobs.find(database, KIND, job_id))


@router.delete("/{id}")
def cancel_evaluation(job_id: PathId, database: Db) -> EvaluationView:
    return requests.view(jobs.cancel(database, KIND, job_id, time.time()))
