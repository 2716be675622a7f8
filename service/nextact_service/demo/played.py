"""A played dialogue in the form that import reads."""

from typing import Any

from msgspec import to_builtins

from nextact_models.dialogue.history import Dialogue


def document(dialogue: Dialogue, dialogue_id: str) -> dict[str, Any]:
    messages: list[dict[str, Any]] = []
    for turn in dialogue.turns:
        assert turn.sent is not None
        candidates = turn.situation.candidates
        messages.append({"role": "user", "content": turn.situation.messages[-1].content})
        messages.append(
            {
                "role": "assistant",
                "content": candidates[turn.sent].text,
                "candidates": to_builtins(candidates),
                "sent": turn.sent,
                "probability": turn.probability,
                "label": turn.labels.get(turn.sent),
                "reward": turn.reward,
            }
        )
    return {"id": dialogue_id, "rating": dialogue.rating, "messages": messages}
