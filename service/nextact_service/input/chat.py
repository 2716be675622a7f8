"""Chat messages in OpenAI's form, and candidates."""

import re
from typing import Annotated, Any, NotRequired

from msgspec import Raw, to_builtins
from pydantic import BeforeValidator, ConfigDict, Field, PlainValidator, with_config
from typing_extensions import TypedDict

from nextact_models.dialogue.situation import Candidate, Message
from nextact_service.input.fields import Amount, FeatureMap, Payload, Strict, Text, clean

MAX_CANDIDATES = 1_000

_INLINE_FILE = re.compile(r"data:[\w.+-]{1,64}/[\w.+-]{1,64};base64,[A-Za-z0-9+/=]+")


def _text_of(content: object) -> str | None:
    """The words alone: images and other parts are dropped unread."""
    if isinstance(content, list):
        content = "\n".join(filter(None, map(_text_of_part, content)))
    elif content is None:
        return None
    if not isinstance(content, str):
        raise ValueError("must be a string, a list of parts or null")
    return str(clean(_INLINE_FILE.sub("", content) if ";base64," in content else content))


def _text_of_part(part: object) -> str | None:
    if isinstance(part, str):
        return part
    if not isinstance(part, dict):
        raise ValueError("each part must be an object or a string")
    text = part.get("text") or part.get("refusal")
    return text if isinstance(text, str) else None


Content = Annotated[
    str | None,
    PlainValidator(_text_of, json_schema_input_type=str | list[dict[str, Any] | str] | None),
]


@with_config(ConfigDict(extra="ignore", strict=True))
class ChatMessage(TypedDict):
    """A chat message as OpenAI's API has it. Other keys are ignored."""

    role: Annotated[str, Field(min_length=1, max_length=64), BeforeValidator(clean)]
    content: NotRequired[Content]
    refusal: NotRequired[Text | None]
    tool_calls: NotRequired[list[dict[str, Any]] | None]
    function_call: NotRequired[dict[str, Any] | None]


def to_message(chat: ChatMessage, source: str | None = None) -> Message:
    content = chat.get("content") or chat.get("refusal") or ""
    calls = chat.get("tool_calls")
    call = (
        calls[0].get("function") or calls[0].get("custom") if calls else chat.get("function_call")
    )
    if isinstance(call, dict) and isinstance(call.get("name"), str):
        source = clean(call["name"])
    return Message(chat["role"].lower(), content, source)


@with_config(Strict.model_config)
class Offer(TypedDict, total=False):
    """A reply that the bot could send. A plain string stands for its `text`."""

    text: Text | None
    source: Text | None
    confidence: Amount | None
    cost: Amount | None
    features: FeatureMap | None
    exclude: bool | None
    explore: bool | None
    payload: Payload


def spell_out(offer: object) -> object:
    return {"text": offer} if isinstance(offer, str) else offer


Offers = Annotated[
    list[Annotated[Offer, BeforeValidator(spell_out, json_schema_input_type=str | Offer)]],
    Field(min_length=1, max_length=MAX_CANDIDATES),
]


def to_candidate(offer: Offer) -> Candidate:
    if len(offer) == 1 and "text" in offer:
        return Candidate(offer["text"])
    return Candidate(
        offer.get("text"),
        offer.get("source"),
        offer.get("confidence"),
        offer.get("cost"),
        offer.get("features") or None,
        bool(offer.get("exclude")),
        offer.get("explore") is not False,
        offer.get("payload"),
    )


def from_candidate(candidate: Candidate) -> dict[str, Any]:
    """As the caller sent it, for msgspec to encode."""
    fields: dict[str, Any] = to_builtins(candidate)
    if candidate.payload is not None:
        fields["payload"] = Raw(candidate.payload)
    return fields
