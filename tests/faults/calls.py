"""The calls and checks that these tests share."""

import json
import socket
import subprocess
import uuid
from contextlib import suppress

import psutil
import pytest

from benchmarks.server import COMMAND, environment, wait_for

PATIENT = 60_000
"""A deadline, in milliseconds, that a busy machine meets too."""
HELLO = [{"role": "user", "content": "My parcel never came"}]
REPLIES = ["Sorry to hear that!", "What is your order number?", "Bananas are yellow."]


def fresh():
    return uuid.uuid4().hex


def post(client, route, **fields):
    """Encoded as Python does by default, which lets NaN and halves of emoji through."""
    return client.post(route, content=json.dumps(fields))


def try_select(client, **fields):
    return post(client, "/v1/select", **{"messages": HELLO, "candidates": REPLIES} | fields)


def select(client, **fields):
    return try_select(client, **fields).raise_for_status().json()


def begin_select(client, body, length=None):
    """A connection on which a select has been sent, or its start, and nothing read."""
    caller = socket.create_connection((client.base_url.host, client.base_url.port), timeout=120)
    head = b"POST /v1/select HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
    caller.sendall(head % (length or len(body)) + body)
    return caller


def feedback(client, **fields):
    return post(client, "/v1/feedback", **fields).raise_for_status().json()["status"]


def import_(client, dialogues):
    lines = "\n".join(map(json.dumps, dialogues))
    return client.post("/v1/dialogues", content=lines).raise_for_status().json()


def status(client):
    return client.get("/v1/status").raise_for_status().json()


def wait_logging(client):
    """Until selects are confirmed in time, and so nothing is queued from before."""
    wait_for(lambda: select(client)["logged"], pause=0.1)


def probabilities(answer):
    return [score["probability"] for score in answer["scores"]]


def values(client, **fields):
    return [score["value"] for score in select(client, dry_run=True, **fields)["scores"]]


def close_to(numbers):
    """Scores are sums of 32-bit floats, whose last digits depend on their order."""
    return pytest.approx(numbers, abs=1e-5)


def labelled(count, **fields):
    """Dialogues in which the second reply is liked, and the others are not."""
    return [
        {
            "id": fresh(),
            "messages": [
                {"role": "user", "content": f"My parcel {number} never came"},
                {
                    "role": "assistant",
                    "content": REPLIES[number % 3],
                    "candidates": REPLIES,
                    "label": 5 if number % 3 == 1 else 2,
                },
            ],
            **fields,
        }
        for number in range(count)
    ]


def command(folder, *arguments, **settings):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=environment(**settings),
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=120,
    )


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def assert_nothing_is_left(server, children):
    wait_for(lambda: all(map(is_gone, children)))
    socket.create_server(("127.0.0.1", server.port)).close()
