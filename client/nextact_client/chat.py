"""Messages and choices as the `openai` package has them, either objects or their dumps."""

from typing import Any, cast

from nextact_client.requests import Candidate, plain


def to_message(given: object) -> dict[str, Any]:
    """Images, audio and files stay here: the service would drop them, and they are large."""
    message = _fields(given)
    content = message.get("content")
    if not isinstance(content, list):
        return message
    return message | {"content": [part for part in content if _words([part])]}


def to_candidate(given: object) -> Candidate:
    if isinstance(given, str):
        return {"text": given}
    fields = _fields(given)
    if "role" not in fields:
        return cast(Candidate, fields)
    candidate: Candidate = {}
    if text := _words(fields.get("content")) or fields.get("refusal"):
        candidate["text"] = text
    calls = fields.get("tool_calls")
    call = (
        calls[0].get("function") or calls[0].get("custom") if calls else fields.get("function_call")
    )
    if call:
        candidate["source"] = call["name"]
    return candidate


def to_reply(given: object) -> dict[str, Any] | None:
    """The message that sending this candidate adds to a history. A route adds none."""
    fields = {"text": given} if isinstance(given, str) else _fields(given)
    if "role" in fields:
        return fields
    return {"role": "assistant", "content": fields["text"]} if fields.get("text") else None


def is_eligible(candidate: Candidate) -> bool:
    said = candidate.get("source") or (candidate.get("text") or "").strip()
    return bool(said) and not candidate.get("exclude")


def _fields(given: object) -> dict[str, Any]:
    """Of a choice, those of its message."""
    fields = given if isinstance(given, dict) else plain(given)
    if not isinstance(fields, dict):
        raise TypeError(f"a {type(given).__name__} is neither a message nor a candidate")
    is_choice = "message" in fields and not fields.keys() & {"role", "text", "source"}
    return _fields(fields["message"]) if is_choice else fields


def _words(content: Any) -> str | None:
    if not isinstance(content, list):
        return cast(str | None, content)
    parts = (p if isinstance(p, str) else p.get("text") or p.get("refusal") for p in content)
    return "\n".join(filter(None, parts))
