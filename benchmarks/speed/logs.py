"""Logs of any length: the help desk, played at random."""

import json
from pathlib import Path
from typing import Any

from nextact_models.dialogue.history import Dialogue
from nextact_service.demo.help_desk import HelpDesk
from nextact_service.demo.world import at_random, play


def write_log(path: Path, turns: int, seed: int) -> Path:
    world = HelpDesk(seed)
    with path.open("w", encoding="utf-8") as file:
        while turns > 0:
            dialogue, _ = play(world, at_random)
            print(json.dumps(document(dialogue, seed)), file=file)
            turns -= len(dialogue.turns)
    return path


def document(dialogue: Dialogue, seed: int) -> dict[str, Any]:
    messages = []
    for turn in dialogue.turns:
        texts = [candidate.text for candidate in turn.situation.candidates]
        reply = {"content": texts[turn.sent], "candidates": texts, "probability": turn.probability}
        feedback = {"label": turn.labels.get(turn.sent), "reward": turn.reward}
        messages.append({"role": "user", "content": turn.situation.messages[-1].content})
        messages.append({"role": "assistant", **reply, **feedback})
    name = f"{seed}-{dialogue.id}"
    return {"id": name, "user_id": f"u{name}", "rating": dialogue.rating, "messages": messages}
