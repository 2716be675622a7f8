"""Learning from preference pairs: `python -m benchmarks.pairs DATA/measure/dstc10-persona`.

Two replies to one context make a pair if people's labels of them differ by a point or more. The
pairs of some contexts are imported as a file of `chosen` and `rejected`, and trained on. The
score is how often a held-out context's chosen reply gets the higher value.
"""

import argparse
import json
import random
import subprocess
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.intervals import estimate
from benchmarks.server import COMMAND, environment, running, train

Context = dict[str, Any]


def ordered(context: Context) -> Iterator[tuple[int, int]]:
    labels = [each["label"] for each in context["messages"][-1]["candidates"]]
    return ((a, b) for a, b in permutations(range(len(labels)), 2) if labels[a] >= labels[b] + 1)


def texts(context: Context) -> list[str]:
    return [each["text"] for each in context["messages"][-1]["candidates"]]


def accuracy(client: httpx2.Client, policy: str, context: Context) -> float:
    request = {"messages": context["messages"][:-1], "candidates": texts(context)}
    answer = client.post("/v1/select", json=request | {"policy": policy, "dry_run": True})
    values = [score["value"] for score in answer.raise_for_status().json()["scores"]]
    wins = [values[a] > values[b] for a, b in ordered(context)]
    return sum(wins) / len(wins)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with (arguments.folder / "data.jsonl").open(encoding="utf-8") as file:
        contexts = [each for each in map(json.loads, file) if any(ordered(each))]
    random.Random(arguments.seed).shuffle(contexts)
    held_out, taught = contexts[: len(contexts) // 3], contexts[len(contexts) // 3 :]
    pairs = [
        {"prompt": each["messages"][:-1], "chosen": texts(each)[a], "rejected": texts(each)[b]}
        for each in taught
        for a, b in ordered(each)
    ]
    with running() as server:
        server.client.patch(
            "/v1/policies/default", json={"retrain": False, "online": False}
        ).raise_for_status()
        command, variables = [*COMMAND, "import", "-"], environment(**server.settings)
        subprocess.run(command, input=json.dumps(pairs).encode(), env=variables, check=True)
        job = train(server.client)
        print(f"training {job['status']}, promoted: {job['promoted']}")
        starter, trained = (
            [accuracy(server.client, policy, context) for context in held_out]
            for policy in ("starter", "default")
        )
    gains = [new - old for new, old in zip(trained, starter, strict=True)]
    print(f"{len(pairs)} pairs of {len(taught)} contexts; {len(held_out)} contexts held out")
    for name, runs in (("starter", starter), ("trained", trained), ("difference", gains)):
        print(f"{name}: {estimate(runs):.3f}")


if __name__ == "__main__":
    main()
