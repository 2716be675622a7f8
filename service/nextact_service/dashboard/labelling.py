"""Which turns a person should label next: those where the policy is least sure of its pick."""

import math
from statistics import NormalDist
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from nextact_models.dialogue.history import Turn
from nextact_models.dialogue.situation import Choice
from nextact_service.logs.exporting import plain
from nextact_storage.database import Database
from nextact_storage.log.sampling import newest_ledgers

if TYPE_CHECKING:
    from nextact_models.policy.protocol import Policy

NEWEST_TURNS = 2_000
_SCORED_CANDIDATES = 2_000
_A_PASS = 32
_SHOWN_MESSAGES = 8


class Unlabelled(BaseModel):
    index: int
    text: str | None
    source: str | None


class Task(BaseModel):
    decision_id: str
    dialogue_id: str
    doubt: float = Field(description="The chance that the runner-up is better than the best.")
    messages: list[dict[str, str | None]] = Field(description="The last few.")
    candidates: list[Unlabelled] = Field(description="Those that are eligible, best first.")
    sent: int | None


class Tasks(BaseModel):
    tasks: list[Task]
    considered: int = Field(description="How many of the newest unlabelled turns were ranked.")


def most_uncertain(database: Database, policy: Policy, limit: int) -> Tasks:
    """Scored afresh, since imported turns have no scores and logged ones are out of date."""
    with database.read() as connection:
        ledgers = newest_ledgers(connection, NEWEST_TURNS)
    unlabelled = (
        (ledger.id, turn)
        for ledger in ledgers
        for turn in ledger.turns
        if not turn.labels and any(each.eligible for each in turn.situation.candidates)
    )
    found, candidates = [], 0
    for dialogue_id, turn in unlabelled:
        found.append((dialogue_id, turn))
        candidates += len(turn.situation.candidates)
        if candidates >= _SCORED_CANDIDATES:
            break
    choices: list[Choice] = []
    for start in range(0, len(found), _A_PASS):
        situations = [turn.situation for _, turn in found[start : start + _A_PASS]]
        choices += policy.choose(situations, [0.0] * len(situations))
    tasks = [_task(*each, choice) for each, choice in zip(found, choices, strict=True)]
    return Tasks(tasks=sorted(tasks, key=lambda task: -task.doubt)[:limit], considered=len(found))


def _task(dialogue_id: str, turn: Turn, choice: Choice) -> Task:
    candidates = [
        Unlabelled(index=index, text=candidate.text, source=candidate.source)
        for index, candidate in enumerate(turn.situation.candidates)
        if candidate.eligible
    ]
    candidates.sort(key=lambda each: -choice.values[each.index])
    best = candidates[0]
    # A copy of the best reply ties with it, and no label could tell the two apart.
    rivals = (each for each in candidates if (each.text, each.source) != (best.text, best.source))
    rival = next(rivals, None)
    return Task(
        decision_id=turn.decision_id,
        dialogue_id=dialogue_id,
        doubt=_doubt(choice, best.index, rival.index) if rival else 0.0,
        messages=[plain(each) for each in turn.situation.messages[-_SHOWN_MESSAGES:]],
        candidates=candidates,
        sent=turn.sent,
    )


def _doubt(choice: Choice, best: int, rival: int) -> float:
    """Φ(−gap / √(σ₁² + σ₂²))"""
    spread = math.hypot(choice.uncertainties[best], choice.uncertainties[rival])
    gap = choice.values[best] - choice.values[rival]
    return NormalDist().cdf(-gap / spread) if spread else 0.0
