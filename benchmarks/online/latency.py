"""The time from sending a label until a select shows other scores."""

import random
import time

import numpy as np
from httpx2 import Client

from benchmarks.server import serving, wait_settled

_LABELS = 100
_REQUEST = {
    "messages": [{"role": "user", "content": "My parcel never came"}],
    "candidates": ["Sorry to hear that!", "What is your order number?", "Have a nice day."],
}


def _values(client: Client) -> list[float]:
    answer = client.post("/v1/select", json=_REQUEST | {"dry_run": True}).raise_for_status()
    return [score["value"] for score in answer.json()["scores"]]


def _milliseconds(client: Client, label: float) -> float:
    decision = client.post("/v1/select", json=_REQUEST).raise_for_status().json()
    before = _values(client)
    start = time.perf_counter()
    feedback = {"decision_id": decision["decision_id"], "label": label}
    client.post("/v1/feedback", json=feedback).raise_for_status()
    while _values(client) == before:
        time.sleep(0.002)
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    chance, times = random.Random(0), []
    with serving() as client:
        for _ in range(_LABELS):
            wait_settled(client)
            # A random pause keeps the script out of step with the server's polling.
            time.sleep(chance.uniform(0.0, 0.2))
            times.append(_milliseconds(client, chance.uniform(1, 5)))
    median, slow = np.percentile(times, [50, 95])
    print(f"Feedback to changed scores: median {median:.0f} ms, 95th percentile {slow:.0f} ms.")


if __name__ == "__main__":
    main()
