"""Holds the log against what the bots were promised, and against what a reader saw."""

import json
from collections import Counter
from contextlib import suppress

import httpx2

from benchmarks.drill.reader import Reader
from benchmarks.drill.traffic import Traffic
from benchmarks.server import wait_for


def broken_promises(client: httpx2.Client, traffic: Traffic) -> Counter[str]:
    """How often each thing went wrong, once the traffic has stopped. Empty if nothing did."""
    status = wait_for(lambda: _drained(client), pause=0.2)
    lines = client.get("/v1/export").raise_for_status().content.splitlines()
    messages = [message for line in lines for message in json.loads(line)["messages"]]
    turns = [message for message in messages if "decision_id" in message]
    stored = {turn["decision_id"]: turn for turn in turns}
    # An unconfirmed decision may die with its server. Its feedback must then be waiting for it.
    orphans = len(traffic.rewards.keys() - stored.keys())
    counts = {
        "decisions lost": len(traffic.logged.keys() - stored.keys()),
        "decisions stored twice": len(turns) - len(stored),
        "decisions stored differently": sum(
            stored[key]["sent"] != index for key, index in traffic.logged.items() if key in stored
        ),
        "feedback lost or counted twice": sum(
            stored[key].get("reward") != reward
            for key, reward in traffic.rewards.items()
            if key in stored
        ),
        "early feedback lost": orphans - status["feedback"]["pending"],
    }
    return Counter(counts) + traffic.failures


def stream_faults(client: httpx2.Client, reader: Reader) -> Counter[str]:
    """Gives the reader time to catch up with a log that has stopped growing."""
    logged = logged_turns(client)
    feedback = client.get("/v1/status").json()["feedback"]["count"]
    with suppress(TimeoutError):
        wait_for(lambda: len(reader.turns) >= len(logged) and len(reader.feedback) >= feedback, 60)
    counts = {
        "turns missed by the reader": len(set(logged) - set(reader.turns)),
        "turns streamed twice": len(reader.turns) - len(set(reader.turns)),
        "turns streamed out of place": sum(map(str.__ne__, logged, reader.turns, strict=False)),
        "feedback missed or streamed twice": abs(feedback - len(reader.feedback)),
    }
    return +Counter(counts)


def logged_turns(client: httpx2.Client) -> list[str]:
    found: list[str] = []
    page = {"next": "0"}
    while True:
        query = {"after": page["next"], "limit": 1_000}
        page = client.get("/v1/turns", params=query).raise_for_status().json()
        if not page["turns"]:
            return found
        found += [turn["decision_id"] for turn in page["turns"]]


def _drained(client: httpx2.Client) -> dict:
    response = client.get("/v1/status")
    return response.json() if response.is_success and not response.json()["queue"]["writes"] else {}
