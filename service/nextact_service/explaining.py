"""Why this reply? Splits each candidate's value into what it earns now and what it sets up."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from nextact_models.dialogue.situation import Choice, Situation

if TYPE_CHECKING:
    from nextact_models.policy.protocol import Policy
    from nextact_models.simulator.lookahead import Foresight

_NEXT_STATES = 3
_RULE = "This policy is a fixed rule: it predicts nothing, and its values only rank the candidates."
_ONE_TURN = "This version learned from labels alone, so it looks at one turn."
_NO_MODEL = "This version was trained without a simulator, so it cannot tell now from later."


class NextState(BaseModel):
    state: str = Field(description="An abstract state, as the version's report names it.")
    probability: float


class Breakdown(BaseModel):
    """value = immediate + future + online, in the units of reward."""

    value: float
    immediate: float | None = Field(None, description="What this turn earns, less its cost.")
    future: float | None = Field(None, description="The discounted worth of what follows.")
    online: float = Field(0.0, description="What online learning has added since the training.")
    ending: float | None = Field(None, description="The chance that the dialogue ends on it.")
    next_states: list[NextState] = Field([], description="The likeliest, in order.")


class Explanation(BaseModel):
    candidates: list[Breakdown] = Field(description="In the order of the request's.")
    note: str | None = Field(None, description="Why there is no `future`, if there is none.")


def explain(policy: Policy, situation: Situation, choice: Choice | None = None) -> Explanation:
    """Explains the values of `choice`, or else those that the policy gives now."""
    from nextact_models.policy.scorer import Scorer  # Commands load this module without torch.

    values = choice.values if choice else _values(policy, situation)
    if not isinstance(policy, Scorer):
        return Explanation(candidates=[Breakdown(value=value) for value in values], note=_RULE)
    trained = _values(replace(policy, online=None) if policy.online else policy, situation)
    one_turn = policy.yardstick.labels_only
    foresight = None if one_turn else policy.foresee([situation])
    parts = []
    for row, (value, own) in enumerate(zip(values, trained, strict=True)):
        part = Breakdown(value=value, immediate=own if one_turn else None, online=value - own)
        if foresight:
            part.future = float(foresight.future[row])
            part.immediate = own - part.future
            part.ending = float(foresight.ending[row])
            part.next_states = _likeliest(foresight, row)
        parts.append(part)
    note = _ONE_TURN if one_turn else None if foresight else _NO_MODEL
    return Explanation(candidates=parts, note=note)


def _values(policy: Policy, situation: Situation) -> list[float]:
    return policy.choose([situation], [0.0])[0].values


def _likeliest(foresight: Foresight, row: int) -> list[NextState]:
    chances = foresight.following[row]
    return [
        NextState(state=foresight.names[state], probability=float(chances[state]))
        for state in (-chances).argsort(kind="stable")[:_NEXT_STATES].tolist()
    ]
