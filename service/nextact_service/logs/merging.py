"""What a document adds to a dialogue that is already logged."""

from typing import Any

from nextact_models.dialogue.situation import Message
from nextact_service.errors import Invalid
from nextact_service.logs import exporting
from nextact_service.logs.converting import Continuation, ending
from nextact_service.logs.documents import Document, Json
from nextact_storage.log.events import Entry, Feedback, Said
from nextact_storage.log.ledger import Ledger

_FEEDBACK = ("label", "reward", "cost")
_MADE_UP = ("decision_id", "time")
"""An import gives these to turns that have none, so they differ between equal documents."""


class Stranger(Invalid):
    """The document has the id of a logged dialogue, and other words."""


def additions(logged: Ledger, document: Document, whole: list[Entry], now: float) -> list[Entry]:
    """New turns and new feedback. What the document leaves out is kept; a conflict is refused.

    `whole` is the document as entries. Both sides are compared as an export would write them.
    """
    old = exporting.document(logged)["messages"]
    new = exporting.document(Ledger(logged.id, whole))["messages"]
    if document.user_id not in (None, logged.user_id) and logged.user_id is not None:
        raise _differs("user_id", Stranger)
    for number, (was, says) in enumerate(zip(old, new, strict=False)):
        for name in ("role", "content"):
            if (was.get(name) or None) != (says.get(name) or None):
                raise _differs(f"messages[{number}].{name}", Stranger)
        if "candidates" in says and _offers(was) != _offers(says):
            raise _differs(f"messages[{number}].candidates", Stranger)
    if None not in (document.rating, logged.rating) and document.rating != logged.rating:
        raise _differs("rating")
    found = []
    for number, (was, says, given) in enumerate(zip(old, new, document.messages, strict=False)):
        for name in _MADE_UP:
            if given.get(name) is None:
                says.pop(name, None)
        if feedback := _news(was, says, f"messages[{number}]"):
            found.append(Entry(logged.id, was["decision_id"], now, feedback, document.user_id))
    longer = len(new) > len(old)
    if longer:
        found += _continuation(logged, old, document, now).entries(document.messages, len(old))
    rated = document.rating is not None and logged.rating is None
    if longer or rated or (document.ended and not logged.ended and len(new) == len(old)):
        found += ending(document, logged.id, now)
    if logged.user_id is None and document.user_id is not None:
        # Without this, erasing the user would miss the dialogue.
        found.append(Entry(logged.id, None, now, Said([]), document.user_id))
    return found


def _news(was: Json, says: Json, where: str) -> Feedback | None:
    labels = _new_labels(was.get("candidates", []), says.pop("candidates", None), where)
    fresh: dict[str, Any] = {"labels": labels} if labels else {}
    for name, value in says.items():
        if name in _FEEDBACK and name not in was and "decision_id" in was:
            fresh[name] = value
        elif was.get(name) != value:
            raise _differs(f"{where}.{name}")
    return Feedback(**fresh) if fresh else None


def _offers(message: Json) -> list[Json]:
    return [each | {"label": None} for each in message.get("candidates", ())]


def _new_labels(was: list[Json], says: list[Json] | None, where: str) -> dict[int, float]:
    if says is None:
        return {}
    labels = {index: each["label"] for index, each in enumerate(says) if "label" in each}
    for index, label in labels.items():
        if was[index].get("label", label) != label:
            raise _differs(f"{where}.candidates[{index}].label")
    return {index: label for index, label in labels.items() if "label" not in was[index]}


def _continuation(logged: Ledger, old: list[Json], document: Document, now: float) -> Continuation:
    continuation = Continuation(logged.id, document.user_id, now)
    continuation.stored = len(logged.stored)
    before = [
        Message(
            each["role"],
            each["content"] or "",
            None if "decision_id" in each else each.get("source"),
        )
        for each in old
        if "content" in each
    ]
    if old and "decision_id" in old[-1] and "content" in old[-1]:
        continuation.unsaid = before[-1:]
    if before != logged.transcript + continuation.unsaid:
        continuation.before = before
    return continuation


def _differs(field: str, kind: type[Invalid] = Invalid) -> Invalid:
    return kind.fields({field: "differs from the dialogue that is logged under this id"})
