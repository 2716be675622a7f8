"""A dialogue as one JSON document: the form of import, export and `GET` alike."""

import difflib
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from nextact_service.input.chat import MAX_CANDIDATES, ChatMessage, Offer, spell_out
from nextact_service.input.fields import (
    Amount,
    FeatureMap,
    Id,
    Index,
    Label,
    Probability,
    Rating,
    Strict,
    Text,
)

Json = dict[str, Any]


class LabelledOffer(Offer, total=False):
    label: Label | None


@with_config(Strict.model_config)
class Score(TypedDict):
    value: float
    uncertainty: float
    probability: float


@with_config(Strict.model_config)
class PolicyName(TypedDict):
    name: Text
    version: Index | None


@with_config(Strict.model_config)
class ArmName(TypedDict):
    name: Text
    arm: Text


class SeenMessage(ChatMessage, total=False):
    source: Text | None


def _plausible(time: datetime) -> datetime:
    """Other tools write the first or last day of the calendar where they know no time."""
    if not 1970 <= time.year < 3000:
        raise ValueError("must lie in the years 1970 to 2999; leave it out if it is not known")
    return time.replace(tzinfo=time.tzinfo or UTC)


def _name_policy(policy: object) -> object:
    if isinstance(policy, str):
        return {"name": policy, "version": None}
    return {"version": None} | policy if isinstance(policy, dict) else policy


@with_config(ConfigDict(extra="ignore", strict=True, allow_inf_nan=False))
class LoggedMessage(SeenMessage, total=False):
    """A chat message. An assistant's may also tell of the decision behind it."""

    decision_id: Id | None
    time: Annotated[datetime, Field(strict=False), AfterValidator(_plausible)] | None
    candidates: (
        Annotated[
            list[Annotated[LabelledOffer, BeforeValidator(spell_out)]],
            Field(max_length=MAX_CANDIDATES),
        ]
        | None
    )
    sent: Index | None
    probability: Probability | None
    label: Label | None
    reward: Annotated[float, Field(ge=-1e30, le=1e30)] | None
    cost: Amount | None
    features: FeatureMap | None
    context: list[SeenMessage] | None
    replaces: Id | None
    user_id: Id | None
    policy: Annotated[PolicyName, BeforeValidator(_name_policy)] | None
    experiment: ArmName | None
    index: Index | None
    scores: list[Score] | None
    abstract_state: Text | None
    fallback: Text | None
    shadow: bool | None


_KEYS = frozenset(LoggedMessage.__annotations__)


@lru_cache(maxsize=256)
def _meant(key: str, ours: frozenset[str]) -> str | None:
    return next(iter(difflib.get_close_matches(key.lower(), ours, n=1, cutoff=0.8)), None)


def check_spelling(others: Iterable[str], ours: frozenset[str]) -> None:
    """Other tools add keys of their own, so only near misses of ours are refused."""
    for key in others:
        if meant := _meant(key[:40], ours):
            raise ValueError(f'"{key[:40]}" is not a known field: did you mean "{meant}"?')


def _check_keys(message: Any) -> Any:
    if isinstance(message, dict) and not message.keys() <= _KEYS:
        if message.get("rating") is not None:
            raise ValueError('"rating" is about the dialogue; a message takes a "label"')
        check_spelling(sorted(message.keys() - _KEYS - {"tool_call_id"}), _KEYS)
    return message


class Document(Strict):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "id": "d1",
                    "rating": 4,
                    "messages": [
                        {"role": "user", "content": "My parcel never came"},
                        {"role": "assistant", "content": "What is your order number?", "label": 5},
                    ],
                }
            ]
        }
    )

    id: Id | None = None
    user_id: Id | None = None
    rating: Rating | None = None
    ended: bool | None = Field(None, description="`false`: still open, or its log was cut off.")
    messages: list[Annotated[LoggedMessage, BeforeValidator(_check_keys)]]
