"""The help desk through HTTP: a live test against `random`, and a training on flipped ratings."""

import argparse
import json
from collections.abc import Callable
from itertools import count
from statistics import fmean
from typing import Any

import httpx2
from msgspec.structs import replace

from benchmarks.server import serving, train
from nextact_service.demo.help_desk import HelpDesk
from nextact_service.demo.played import document
from nextact_service.demo.trial import converse
from nextact_service.demo.world import at_random, play

_MOST_DIALOGUES = 400
_ids = count()


def _load(client: httpx2.Client, seed: int, dialogues: int, *, flipped: bool) -> None:
    world, lines = HelpDesk(seed), []
    for _ in range(dialogues):
        dialogue = play(world, at_random)[0]
        if flipped and dialogue.rating:
            dialogue = replace(dialogue, rating=6 - dialogue.rating)
        lines.append(json.dumps(document(dialogue, f"{seed}-{dialogue.id}")))
    client.post("/v1/dialogues", content="\n".join(lines)).raise_for_status()


def _talk_until(client: httpx2.Client, world: HelpDesk, done: Callable[[], Any]) -> int | None:
    for number in range(1, _MOST_DIALOGUES + 1):
        converse(client, world, f"live-{next(_ids)}")
        if done():
            return number
    return None


def _solved(client: httpx2.Client, world: HelpDesk) -> float:
    solved = []
    for _ in range(40):
        converse(client, world, f"live-{next(_ids)}")
        solved.append(world.solved)
    return fmean(solved)


def _live(client: httpx2.Client) -> int:
    return int(client.get("/v1/status").json()["live"]["default"])


def _run(seed: int, logged: int) -> list[object]:
    with serving() as client:
        world = HelpDesk(seed)
        client.patch("/v1/policies/default", json={"retrain": False}).raise_for_status()
        _load(client, seed + 1_000, logged, flipped=False)
        sound = train(client)["version"]
        arms = [{"policy": "random"}, {"policy": f"default@{sound}", "name": "trained"}]
        client.post("/v1/experiments", json={"name": "x", "arms": arms}).raise_for_status()
        took = _talk_until(client, world, lambda: client.get("/v1/experiments/x").json()["winner"])
        result = client.patch("/v1/experiments/x", json={"status": "stopped"}).json()

        _load(client, seed + 2_000, 3 * logged, flipped=True)
        misled = train(client)
        fate = "refused"
        if misled["promoted"]:
            after = _talk_until(client, world, lambda: _live(client) == sound)
            fate = f"rolled back after {after} dialogues" if after else "stayed live"
        solved = _solved(client, world)
        again = "promoted" if train(client)["promoted"] else "refused"
        return [seed, result["winner"], took, fate, f"{solved:.0%}", again]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=100_000)
    parser.add_argument("--logged", type=int, default=1_000, help="dialogues of random play")
    arguments = parser.parse_args()
    print("| seed | winner | dialogues | flipped version | solved afterwards | trained again |")
    print("|---" * 6 + "|")
    for seed in range(arguments.seed, arguments.seed + arguments.seeds):
        print("|", " | ".join(map(str, _run(seed, arguments.logged))), "|", flush=True)


if __name__ == "__main__":
    main()
