"""Why this reply? Splits each candidate's value into what it earns now and what it sets up."""

from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from nextact_models.dialogue.situation import Choice, Situation

if TYPE_CHECKING:
    from nextact_models.policy.protocol import Policy

_RULE = "This policy is a fixed rule: it predicts nothing, and its values only rank the candidates."
_ONE_TURN = "This version looks at one turn. Trained on rewards or ratings, it would look ahead."


class NextState(BaseModel):
    state: str = Field(description="An abstract state, as the version's report names it.")
    probability: float


class Breakdown(BaseModel):
    """value = immediate + future + online"""

    value: float
    immediate: float = Field(description="What this turn is expected to earn, less its cost.")
    future: float | None = Field(None, description="The discounted worth of what follows.")
    online: float = Field(description="What online learning has added since the training.")
    ending: float | None = Field(None, description="The chance that the dialogue ends on it.")
    next_states: list[NextState] = Field([], description="The likeliest, in order.")


class Explanation(BaseModel):
    candidates: list[Breakdown] = Field(description="In the order of the request's.")
    note: str | None = Field(description="Why there is no `future`, if there is none.")


def explain(policy: "Policy", situation: Situation, choice: Choice | None = None) -> Explanation:
    """Explains the values of `choice`, or else those that the policy gives now."""
    from dataclasses import replace

    from nextact_models.policy.scorer import Scorer

    values = (choice or policy.choose([situation], [0.0])[0]).values
    if not isinstance(policy, Scorer):
        parts = [Breakdown(value=value, immediate=value, online=0.0) for value in values]
        return Explanation(candidates=parts, note=_RULE)
    trained = replace(policy, online=None).choose([situation], [0.0])[0].values
    parts = [
        Breakdown(value=value, immediate=own, online=value - own)
        for value, own in zip(values, trained, strict=True)
    ]
    return Explanation(candidates=parts, note=_ONE_TURN)
