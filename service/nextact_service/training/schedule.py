"""When a policy retrains by itself: soon at first, then at growing intervals."""

from sqlalchemy import Connection

from nextact_service.training.requests import TrainingRequest, submit
from nextact_storage.jobs import unfinished_jobs
from nextact_storage.log.head import Head
from nextact_storage.policies import DEFAULT, STARTER, Policy, read_policies, read_versions

_FIRST = 50
_FEWEST = 25
_QUIET_GROWTH = 0.1
_BUSY_GROWTH = 0.3
_QUIET_SECONDS = 1.0
_DAY = 86_400.0


def is_due(policy: Policy, head: Head, now: float) -> bool:
    """Whether enough labels, rewards and ratings have come since its last training."""
    if not policy.retrain or (policy.live == STARTER and policy.name != DEFAULT):
        return False
    news = head.signals - policy.trained_signals
    stale = now - policy.trained_at > _DAY
    enough = news >= _FEWEST and (stale or news >= _QUIET_GROWTH * policy.trained_signals)
    return enough and head.signals >= _FIRST


def ready(connection: Connection, head: Head, now: float) -> list[Policy]:
    """The policies to start on now. In a burst of writes, one waits for more or for a lull."""
    if now - head.imported_at < _QUIET_SECONDS:
        return []
    quiet = now - head.written_at >= _QUIET_SECONDS
    due = [
        policy
        for policy in read_policies(connection).values()
        if is_due(policy, head, now)
        and (
            quiet
            or head.signals >= (1 + _BUSY_GROWTH) * policy.trained_signals
            or now - policy.trained_at > _DAY / 24
        )
    ]
    busy = {job.subject for job in unfinished_jobs(connection)} if due else set()
    return [policy for policy in due if policy.name not in busy]


def retrain(connection: Connection, policy: Policy, now: float) -> None:
    """Queues the training that made the live version, again."""
    live = read_versions(connection, policy.name, policy.live)
    fields = (live[0].request if live else {}) | {"policy": policy.name, "promote": None}
    submit(connection, TrainingRequest.model_validate(fields), now, automatic=True)
