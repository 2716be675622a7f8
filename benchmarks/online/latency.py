"""The time from sending a label until a select shows other scores.

With --postgres, the label goes to one replica and the scores come from another.
"""

import argparse
import random
import time
from contextlib import ExitStack

import numpy as np
from httpx2 import Client

from benchmarks.backends import Postgres, Redis
from benchmarks.server import serving, wait_settled

_LABELS = 100
_REQUEST = {
    "messages": [{"role": "user", "content": "My parcel never came"}],
    "candidates": ["Sorry to hear that!", "What is your order number?", "Have a nice day."],
}


def _values(client: Client) -> list[float]:
    answer = client.post("/v1/select", json=_REQUEST | {"dry_run": True}).raise_for_status()
    return [score["value"] for score in answer.json()["scores"]]


def _milliseconds(client: Client, other: Client, label: float) -> float:
    decision = client.post("/v1/select", json=_REQUEST).raise_for_status().json()
    before = _values(other)
    start = time.perf_counter()
    feedback = {"decision_id": decision["decision_id"], "label": label}
    client.post("/v1/feedback", json=feedback).raise_for_status()
    while _values(other) == before:
        time.sleep(0.002)
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    chance, times, settings = random.Random(0), [], {}
    with ExitStack() as stack:
        if parser.parse_args().postgres:
            settings["database_url"] = stack.enter_context(Postgres()).new_database()
            settings["redis_url"] = stack.enter_context(Redis()).url
        client = stack.enter_context(serving(**settings))
        other = stack.enter_context(serving(**settings)) if settings else client
        for _ in range(_LABELS):
            wait_settled(client)
            # A random pause keeps the script out of step with the server's polling.
            time.sleep(chance.uniform(0.0, 0.2))
            times.append(_milliseconds(client, other, chance.uniform(1, 5)))
    median, slow = np.percentile(times, [50, 95])
    print(f"Feedback to changed scores: median {median:.0f} ms, 95th percentile {slow:.0f} ms.")


if __name__ == "__main__":
    main()
