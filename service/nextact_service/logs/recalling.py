"""Explains a decision that is in the log."""

from collections.abc import Callable
from contextlib import suppress

from pydantic import Field

from nextact_service.errors import Conflict, NotFound
from nextact_service.explaining import Explanation, explain
from nextact_service.logs.documents import PolicyName
from nextact_service.selecting import Served
from nextact_storage.database import Database
from nextact_storage.log.reading import dialogues_of, read_ledgers
from nextact_storage.policies import DEFAULT


class LoggedExplanation(Explanation):
    decision_id: str
    dialogue_id: str
    sent: int | None
    policy: PolicyName
    as_decided: bool = Field(
        description="False if no version here made the decision, as with an import or a fallback. "
        "The view is then that of the live default policy."
    )


def explain_logged(
    database: Database, load: Callable[[str], Served], decision_id: str
) -> LoggedExplanation:
    """The values are those that were logged, split by the version that gave them."""
    with database.read() as connection:
        ledgers = read_ledgers(connection, dialogues_of(connection, [decision_id]).values())
    found = (
        (ledger.id, record.decided, turn)
        for ledger in ledgers.values()
        for record, turn in zip(ledger.records, ledger.turns, strict=True)
        if turn.decision_id == decision_id
    )
    try:
        dialogue_id, decided, turn = next(found)
    except StopIteration:
        raise NotFound("no decision has this id") from None
    if not any(candidate.eligible for candidate in turn.situation.candidates):
        raise Conflict("this turn has no candidate that a policy could choose")
    author = None
    ref = decided.policy
    if ref and ref.version is not None and decided.choice and not decided.fallback:
        with suppress(NotFound):  # It was exported from another deployment.
            author = load(f"{ref.name}@{ref.version}")
    served = author or load(DEFAULT)
    assert served.policy is not None
    explanation = explain(served.policy, turn.situation, decided.choice if author else None)
    return LoggedExplanation(
        **dict(explanation),
        decision_id=decision_id,
        dialogue_id=dialogue_id,
        sent=turn.sent,
        policy=PolicyName(name=served.ref.name, version=served.ref.version),
        as_decided=author is not None,
    )
