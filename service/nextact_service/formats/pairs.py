"""Preference pairs. Each becomes a context with two labelled candidates, neither of them sent."""

import re
from collections.abc import Iterator

from pydantic import RootModel

from nextact_service.errors import Invalid
from nextact_service.formats.format import Format
from nextact_service.formats.messages import (
    ABOUT,
    HISTORIES,
    about,
    history,
    to_messages,
    with_system,
)
from nextact_service.input.chat import ChatMessage, to_message
from nextact_service.input.parsing import validate
from nextact_service.logs.documents import Json

_SIDES = (("chosen", "rejected"), ("preferred_output", "non_preferred_output"))
_SPEAKER = re.compile(r"(?:^|\n\n)(Human|Assistant): ?")
_Named = RootModel[dict[str, ChatMessage]]


def convert(record: Json) -> Iterator[Json]:
    names = next(names for names in _SIDES if record.keys() >= set(names))
    good, bad = (_side(record[name], name) for name in names)
    # Each side may repeat the conversation. They are compared where they first part.
    fork = next((n for n, (a, b) in enumerate(zip(good, bad, strict=False)) if a != b), None)
    if fork is None:
        raise Invalid.fields({names[1]: f"has no reply that differs from that of `{names[0]}`"})
    context = _context(record, good[:fork], good[fork])
    candidates = [_offer(good[fork], names[0], "up"), _offer(bad[fork], names[1], "down")]
    yield about(record) | {"messages": [*context, {"role": "assistant", "candidates": candidates}]}


def _context(record: Json, shared: list[Json], chosen: Json) -> list[Json]:
    """The prompt and what both sides start with, of which either may repeat the other."""
    request = record.get("input")
    prompt = history(request if isinstance(request, dict) else record)
    asked = [message for message in prompt if message["role"] == "user"][-1:]
    if shared and (shared[0]["role"] != "assistant" or all(each in shared for each in asked)):
        return with_system(record, shared)
    return (prompt[:-1] if prompt[-1:] == [chosen] else prompt) + shared


def _side(value: object, name: str) -> list[Json]:
    if isinstance(value, str) and value.lstrip("\n").startswith("Human:"):
        # A whole transcript in one string, as in Anthropic's HH-RLHF.
        parts = _SPEAKER.split(value.lstrip("\n"))
        value = [{"role": r, "content": c} for r, c in zip(parts[1::2], parts[2::2], strict=True)]
    return to_messages(value, "assistant", name)


def _offer(reply: Json, name: str, label: str) -> Json:
    if reply["role"] != "assistant":
        raise Invalid.fields({name: "must part from the other side at an assistant's message"})
    message = to_message(validate(_Named, {name: reply}).root[name], reply.get("source"))
    return {"text": message.content or None, "source": message.source, "label": label}


FORMAT = Format(
    "pairs",
    tuple(map(set, _SIDES)),
    ABOUT | {*HISTORIES, "system", "prompt", "question", "instruction", "input"},
    convert,
)
