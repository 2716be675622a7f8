"""What comes back. The fields are those of the service's OpenAPI document."""

from datetime import datetime
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from nextact_client.requests import Candidate

Status = Literal["recorded", "duplicate", "pending"]
Receipt = Status | Literal["queued", "lost"]


class Score(Struct, frozen=True):
    value: float
    uncertainty: float
    probability: float


class PolicyName(Struct, frozen=True):
    name: str
    version: int | None


class ArmName(Struct, frozen=True):
    name: str
    arm: str


class NextState(Struct, frozen=True):
    state: str
    probability: float


class Breakdown(Struct, frozen=True):
    """value = immediate + future + online"""

    value: float
    immediate: float | None = None
    future: float | None = None
    online: float = 0.0
    ending: float | None = None
    next_states: list[NextState] = []


class Explanation(Struct, frozen=True):
    candidates: list[Breakdown]
    note: str | None = None


class SelectAnswer(Struct, frozen=True, kw_only=True):
    decision_id: str
    dialogue_id: str
    turn: int | None = None
    index: int
    candidate: Candidate
    probability: float
    scores: list[Score]
    abstract_state: str | None = None
    policy: PolicyName | None = None
    """None when the client chose by itself."""
    experiment: ArmName | None = None
    fallback: str | None = None
    """Why the policy could not be used, if it could not."""
    logged: bool
    explanation: Explanation | None = None


class Decision[Chosen](SelectAnswer, frozen=True, kw_only=True):
    chosen: Chosen
    """The caller's own object: `candidates[index]`."""

    @property
    def text(self) -> str:
        """Empty for a route or a tool call."""
        return self.candidate.get("text") or ""

    @property
    def source(self) -> str | None:
        return self.candidate.get("source")


class FeedbackAnswer(Struct, frozen=True):
    status: Status


class TurnEvent(Struct, frozen=True, kw_only=True):
    cursor: str
    decision_id: str
    dialogue_id: str
    user_id: str | None
    turn: int
    time: datetime
    new_messages: list[dict[str, str | None]]
    candidates: list[Candidate]
    features: dict[str, bool | int | float | str] | None
    index: int | None
    sent: int | None
    probability: float | None
    scores: list[Score] | None
    abstract_state: str | None
    policy: PolicyName | None
    experiment: ArmName | None
    fallback: str | None
    replaces: str | None


class FeedbackEvent(Struct, frozen=True, kw_only=True):
    cursor: str
    decision_id: str | None
    dialogue_id: str
    time: datetime
    label: float | None = None
    labels: dict[str, float] | None = None
    """By the candidate's index."""
    reward: float | None = None
    rating: float | None = None
    end: bool = False
    sent: int | UnsetType | None = UNSET
    text: str | None = None
    cost: float | None = None
