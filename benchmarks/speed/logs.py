"""Logs of any length: the help desk, played at random."""

import json
from pathlib import Path

from nextact_service.demo.help_desk import HelpDesk
from nextact_service.demo.played import document
from nextact_service.demo.world import at_random, play


def write_log(path: Path, turns: int, seed: int) -> Path:
    world = HelpDesk(seed)
    with path.open("w", encoding="utf-8") as file:
        while turns > 0:
            dialogue, _ = play(world, at_random)
            name = f"{seed}-{dialogue.id}"
            print(json.dumps(document(dialogue, name) | {"user_id": name}), file=file)
            turns -= len(dialogue.turns)
    return path
