"""Feedback: what came of a decision or a dialogue."""

from msgspec import UNSET
from pydantic import BaseModel, ConfigDict, Field

from nextact_service.errors import Busy, Invalid
from nextact_service.input.fields import Amount, Id, Index, Label, Rating, Strict, Text
from nextact_storage.log.appending import Judgement, Receipt, Refusal, Status
from nextact_storage.log.events import Feedback


class FeedbackRequest(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dialogue_id": "d1", "rating": 5}]})

    decision_id: Id | None = None
    dialogue_id: Id | None = Field(None, description="Alone, it means the last turn.")
    feedback_id: Id | None = Field(None, description="Makes a retry count once.")
    label: Label | None = Field(None, description="About one reply. Replaces the last.")
    index: Index | None = Field(None, description="The candidate that `label` is about.")
    reward: Amount | None = Field(None, description="Rewards add up.")
    rating: Rating | None = Field(None, description="About the dialogue, which it ends.")
    end: bool | None = False
    sent: Index | None = Field(None, description="What the bot really sent; null for nothing.")
    text: Text | None = Field(None, description="The words that a route produced.")
    cost: Amount | None = Field(None, description="What the reply really cost.")


class FeedbackAnswer(BaseModel):
    status: Status


def judge(request: FeedbackRequest, now: float) -> Judgement:
    if request.decision_id is None and request.dialogue_id is None:
        raise Invalid.fields({"decision_id": "is required, unless there is a dialogue_id"})
    label, index = request.label, request.index
    if index is not None and label is None:
        raise Invalid.fields({"index": "needs a `label`"})
    feedback = Feedback(
        label=label if index is None else None,
        labels=None if index is None or label is None else {index: label},
        reward=request.reward,
        rating=request.rating,
        end=bool(request.end) or request.rating is not None,
        sent=request.sent if "sent" in request.model_fields_set else UNSET,
        text=request.text,
        cost=request.cost,
    )
    if feedback == Feedback():
        cause = "says nothing: give a label, reward, rating, end, sent, text or cost"
        raise Invalid.fields({"body": cause})
    return Judgement(request.decision_id, request.dialogue_id, request.feedback_id, now, feedback)


def acknowledge(receipt: Receipt) -> dict[str, Status]:
    """The fields of `FeedbackAnswer`."""
    if isinstance(receipt, Refusal):
        raise Invalid.fields({receipt.field: receipt.cause})
    if not isinstance(receipt, str):
        raise Busy("the database did not confirm the feedback; retry with the same feedback_id")
    return {"status": receipt}
