"""Asking for an evaluation, and looking at it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from nextact_service.jobs import JobRequest, JobView, fields_of
from nextact_service.policies import Reference, check_policy
from nextact_storage import jobs
from nextact_storage.database import Database
from nextact_storage.policies import DEFAULT

KIND = "evaluation"


class EvaluationRequest(JobRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{"policies": ["default", "first"]}]})

    policies: list[Reference] = Field([DEFAULT, "first"], min_length=1, max_length=16)


class Figures(BaseModel):
    """The objective per dialogue, with a 95% interval."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    effective_sample_size: float | None = None


class PolicyReport(Figures):
    reason: str | None = Field(None, description="Why there is no value.")
    estimator: str | None = Field(None, description="The one that gave the value.")
    estimators: dict[str, Figures] = Field({}, description="Each one that the log supports.")
    version: int = Field(description="It is scored as trained, sending its best candidate.")
    basis: Literal["outcomes", "labels"]
    dialogues: int = Field(0, description="How many it was scored on.")
    held_out: str = Field(description="How it was kept from what it was trained on.")


class EvaluationView(JobView):
    report: dict[str, PolicyReport] | None = None


class EvaluationList(BaseModel):
    evaluations: list[EvaluationView]


def submit(connection: Connection, request: EvaluationRequest, now: float) -> jobs.Job:
    for number, reference in enumerate(request.policies):
        check_policy(connection, f"policies[{number}]", reference)
    # It has no subject, since it must not hold back any policy's retraining.
    return jobs.enqueue(connection, KIND, "", request.model_dump(mode="json"), now)


def view(job: jobs.Job) -> EvaluationView:
    return EvaluationView(**fields_of(job))


def latest(database: Database, limit: int) -> EvaluationList:
    with database.read() as connection:
        found = jobs.latest_jobs(connection, KIND, limit)
    return EvaluationList(evaluations=[view(job) for job in found])
