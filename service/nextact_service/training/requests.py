"""Asking for a training, and looking at it."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from nextact_models.dialogue.objective import Objective
from nextact_models.dialogue.training import AbstractionKind, Algorithm, TrainingConfig
from nextact_service.errors import Invalid
from nextact_service.input.fields import Index, Text
from nextact_service.jobs import JobRequest, JobView, fields_of
from nextact_service.policies import Name, Promote, refuse_built_in
from nextact_service.serving.propagation import wait_until_served
from nextact_service.training.examples import with_examples
from nextact_storage import jobs
from nextact_storage.database import Database
from nextact_storage.log.head import read_head
from nextact_storage.policies import DEFAULT, Policy, read_policies, save_policy

KIND = "training"


class TrainingRequest(JobRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{"policy": "default"}]})

    policy: Name = Field(DEFAULT, description="A new name makes a new policy.")
    algorithm: Algorithm = "bottleneck"
    abstraction: AbstractionKind = "auto"
    state_features: list[Text] = Field([], max_length=32, description="Your own abstract state.")
    promote: Promote | None = Field(None, description="Left out, the policy's setting decides.")
    seed: Index = 0

    def config(self, objective: Objective, encoder: str | None = None) -> TrainingConfig:
        try:
            return TrainingConfig(
                algorithm=self.algorithm,
                abstraction=self.abstraction,
                state_features=tuple(self.state_features),
                objective=objective,
                seed=self.seed,
                encoder=encoder,
            )
        except ValueError as error:
            raise Invalid.fields({"abstraction": str(error)}) from None


class TrainingView(JobView):
    policy: str
    version: int | None = None
    promoted: bool | None = None
    reason: str | None = Field(None, description="Why the version did or did not go live.")


class TrainingList(BaseModel):
    trainings: list[TrainingView]


def submit(
    connection: Connection, request: TrainingRequest, now: float, *, automatic: bool = False
) -> jobs.Job:
    refuse_built_in(request.policy)
    policies = read_policies(connection)
    new = Policy(name=request.policy, encoder=policies[DEFAULT].encoder)
    policy = policies.get(request.policy, new)
    request.config(policy.objective)
    for job in jobs.unfinished_jobs(connection):
        # It would only make this one wait, and then replace its result.
        if job.automatic and job.subject == policy.name:
            jobs.cancel(connection, job.id, now)
    policy.trained_signals, policy.trained_at = read_head(connection).signals, now
    save_policy(connection, policy)
    fields: dict[str, Any] = request.model_dump(mode="json")
    return jobs.enqueue(connection, KIND, policy.name, fields, now, automatic=automatic)


def view(database: Database, job: jobs.Job) -> TrainingView:
    training = TrainingView(**fields_of(job), policy=job.subject)
    training.report = training.report and with_examples(database, training.report)
    if training.promoted:
        wait_until_served(database)
    return training


def latest(database: Database, limit: int) -> TrainingList:
    with database.read() as connection:
        found = jobs.latest_jobs(connection, KIND, limit)
    return TrainingList(trainings=[TrainingView(**fields_of(j), policy=j.subject) for j in found])
