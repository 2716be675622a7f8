"""Messages as data sets spell them."""

import json
from contextlib import suppress
from typing import Any

from nextact_service.errors import Invalid
from nextact_service.logs.documents import Json

ROLES = {
    **dict.fromkeys(("user", "human", "customer", "client", "visitor", "prompter"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "bot", "agent", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "observation", "function_response"), "tool"),
    **{role: role for role in ("system", "developer", "function")},
}
SAYS = ("content", "refusal", "tool_calls", "function_call", "candidates", "source", "decision_id")
"""A message with none of these keys has its words under a name that we do not know."""
HISTORIES = ("conversations", "conversation", "messages")
_ABOUT = {
    **dict.fromkeys(("_id", "conversation_id", "dialogue_id", "id"), "id"),
    **{name: name for name in ("user_id", "rating", "ended")},
}
ABOUT = frozenset(_ABOUT)
"""What any record may say of its whole dialogue."""


def about(record: Json) -> Json:
    return {ours: record[name] for name, ours in _ABOUT.items() if record.get(name, "") != ""}


def unknown_role(role: str) -> Invalid:
    name = role[:40]
    advice = f"say whose it is with --role '{name}=user' or --role '{name}=assistant'"
    return Invalid(f"role: {name!r} is not known: {advice}" if name else "role: is empty")


def history(record: Json) -> list[Json]:
    """The record's conversation, or its prompt, under its system prompt."""
    names = (*HISTORIES, "prompt", "question", "instruction")
    name = next((name for name in names if record.get(name)), None)
    found = [] if name is None else to_messages(record[name], "user", name)
    if name == "instruction" and record.get("input"):
        found += to_messages(record["input"], "user", "input")
    return with_system(record, found)


def with_system(record: Json, messages: list[Json]) -> list[Json]:
    if not record.get("system") or (messages and messages[0]["role"] == "system"):
        return messages
    return to_messages(record["system"], "system", "system") + messages


def to_messages(value: object, role: str, where: str) -> list[Json]:
    """From a list of messages, from one, or from a string that `role` said."""
    if isinstance(value, str):
        return [{"role": role, "content": value}]
    if isinstance(value, list):
        return [_message(each, f"{where}[{number}]") for number, each in enumerate(value)]
    return [_message(value, where)]


def _message(value: object, where: str) -> Json:
    fields = {key.lower(): each for key, each in value.items()} if isinstance(value, dict) else {}
    speaker = fields.pop("from", None) or fields.get("role")
    if not isinstance(speaker, str):
        cause = "must be a message, with `role` and `content` or with `from` and `value`"
        raise Invalid.fields({where: cause})
    for name in ("value", "text", "parts"):
        if name in fields:
            fields.setdefault("content", fields.pop(name))
    if fields.keys().isdisjoint(SAYS):
        keys = ", ".join(key[:40] for key in list(fields)[:10]) or "only a speaker"
        raise Invalid.fields({where: f"has no `content`, `value` or `text`: it has {keys}"})
    speaker = speaker.strip().lower()
    if speaker == "function_call":
        return {"role": "assistant", "content": None, "source": _tool(fields.get("content"))}
    return fields | {"role": ROLES.get(speaker, speaker)}


def _tool(call: object) -> str:
    """The name in a ShareGPT function call: JSON text, of one call or of several."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        parsed: Any = json.loads(call) if isinstance(call, str) else call
        return str((parsed[0] if isinstance(parsed, list) else parsed)["name"])
    return "function_call"
