"""What is sent. The fields are those of the service's OpenAPI document."""

import json
import os
import time
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict

Id = str | int
Features = Mapping[str, bool | float | str | None]


class Candidate(TypedDict, total=False):
    """A reply that the bot could send. With a `source` and no `text`, it is a route."""

    text: str | None
    source: str | None
    confidence: float | None
    cost: float | None
    features: Features | None
    exclude: bool | None
    explore: bool | None
    payload: Any


class TurnOptions(TypedDict, total=False):
    decision_id: Id | None
    replaces: Id | None
    features: Features | None
    policy: str | None
    explore: bool | None
    explain: bool | None
    dry_run: bool | None
    sent: int | None
    sent_probability: float | None


class SelectOptions(TurnOptions, total=False):
    dialogue_id: Id | None
    user_id: Id | None


class Verdict(TypedDict, total=False):
    feedback_id: Id | None
    label: float | Literal["up", "down"] | None
    index: int | None
    reward: float | None
    rating: float | None
    end: bool | None
    sent: int | None
    text: str | None
    cost: float | None


class FeedbackFields(Verdict, total=False):
    dialogue_id: Id | None


def encode(fields: object) -> bytes:
    """Half an emoji and NaN pass here: the service mends the one, and names the other's field."""
    return _encoder.encode(fields).encode()


def plain(value: Any) -> Any:
    """The `openai` package's objects, numpy's numbers and any collection, as JSON has them."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent here")


_encoder = json.JSONEncoder(separators=(",", ":"), default=plain)


def new_id() -> str:
    """Ids that sort by time keep the newest part of the service's index in one page."""
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(10).hex()}"
