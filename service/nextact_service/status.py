"""How the service is doing, across all of its processes."""

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from nextact_service.training.schedule import is_due
from nextact_storage.database import Database
from nextact_storage.jobs import unfinished_jobs
from nextact_storage.log.head import Head, read_head
from nextact_storage.online import read_progress
from nextact_storage.policies import Policy, read_policies
from nextact_storage.processes import Process, live_processes


class FeedbackStatus(BaseModel):
    count: int
    rate: float | None = Field(description="Pieces of feedback for each logged select.")
    delay_seconds: float | None = Field(description="The mean time from decision to feedback.")
    pending: int = Field(description="Feedback whose decision has not come.")


class ShadowStatus(BaseModel):
    turns: int
    agreement: float | None = Field(description="How often the policy's pick was the bot's own.")


class Queue(BaseModel):
    writes: int = Field(description="Decisions and feedback that wait for the database.")
    queued: int
    running: int
    due: list[str] = Field(description="Policies that are about to retrain.")


class Status(BaseModel):
    settled: bool = Field(description="All that can be learned is learned and served.")
    turns: int
    lag: int = Field(description="Events that the slowest online learner has yet to read.")
    queue: Queue
    fallbacks: int
    unconfirmed: int = Field(description="Selects answered with `logged: false`.")
    dropped: int = Field(description="Decisions lost because an outage filled the queue.")
    feedback: FeedbackStatus
    shadow: ShadowStatus
    live: dict[str, int] = Field(description="Each trainable policy's live version.")
    api_processes: int
    workers: int
    problems: list[str]


def read_status(database: Database, now: float, asker: Process | None = None) -> Status:
    """`asker` is the calling process, whose counts are newer than its last heartbeat."""
    with database.read() as connection:
        head = read_head(connection)
        policies = list(read_policies(connection).values())
        unfinished = unfinished_jobs(connection)
        lag = _lag(connection, policies, head)
        processes = live_processes(connection, now)
        # Each statement saw its own moment. They tell one story only if the head stood still.
        unmoved = read_head(connection) == head
    if asker:
        processes = [asker, *(process for process in processes if process.id != asker.id)]
    apis = [process for process in processes if process.role == "api"]
    healths = [process.health for process in processes]
    due = [policy.name for policy in policies if is_due(policy, head, now)]
    training = any(job.kind == "training" for job in unfinished)
    served = all(process.revision >= head.revision for process in apis)
    problems = sorted({problem for health in healths for problem in health.problems})
    if len(apis) == len(processes) and (lag or due or unfinished):
        problems.append("no worker is running, so nothing is being learned")
    return Status(
        settled=unmoved and served and not (lag or due or training),
        turns=head.turns,
        lag=lag,
        queue=Queue(
            writes=sum(health.queued for health in healths),
            queued=sum(job.status == "queued" for job in unfinished),
            running=sum(job.status == "running" for job in unfinished),
            due=due,
        ),
        fallbacks=sum(health.fallbacks for health in healths),
        unconfirmed=sum(health.unconfirmed for health in healths),
        dropped=sum(health.dropped for health in healths),
        feedback=FeedbackStatus(
            count=head.feedback,
            rate=_ratio(head.feedback, head.selects),
            delay_seconds=_ratio(head.feedback_delay, head.feedback),
            pending=head.pending,
        ),
        shadow=ShadowStatus(turns=head.shadowed, agreement=_ratio(head.agreed, head.shadowed)),
        live={policy.name: policy.live for policy in policies},
        api_processes=len(apis),
        workers=len(processes) - len(apis),
        problems=problems,
    )


def _lag(connection: Connection, policies: list[Policy], head: Head) -> int:
    progress = read_progress(connection)
    lag = 0
    for policy in (policy for policy in policies if policy.online):
        own = progress.get(policy.name)
        if own and own.generation == policy.generation:
            lag = max(lag, head.position - own.position)
        elif head.position:
            lag = max(lag, head.position - policy.learn_from, 1)
    return lag


def _ratio(part: float, whole: int) -> float | None:
    return part / whole if whole else None
