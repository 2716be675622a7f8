"""Times every route, command and client call on small and large inputs, with peak memory.

python -m benchmarks.speed.sweep DATA_FOLDER [--only requests|stored|bulk]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, repeat, starmap
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from benchmarks.server import COMMAND, Server, environment, running, wait_settled
from benchmarks.speed.logs import fill, write_log
from benchmarks.speed.requests import Texts
from nextact_client import Client

Timings = dict[str, float]


def median_ms(call: Callable[[Any], object], inputs: Iterator[Any], repeats: int = 21) -> float:
    times = []
    for _ in range(repeats):
        given = next(inputs)
        started = time.perf_counter()
        call(given)
        times.append(time.perf_counter() - started)
    return 1000 * median(times)


def command(folder: Path, *arguments: object, stdin: bytes = b"") -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    started = time.perf_counter()
    with subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        env=environment(data_dir=folder),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
    ) as process:
        process.stdin.write(stdin)
        process.stdin.close()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"nextact {arguments[0]} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def resident_mb(server: Server) -> float:
    children = psutil.Process(server.process.pid).children()
    return max(child.memory_info().rss for child in children) / 2**20


def sizes_of_request(texts: Texts) -> None:
    print("| messages | candidates | HTTP, ms | client, ms | command, ms | server, MB |")
    shapes = [(4, 2), (4, 8), (4, 100), (4, 1_000), (1, 8), (199, 8), (1_999, 8)]
    with running(deadline_ms=5_000) as server, Client(server.url, deadline=10) as client:
        wait_settled(server.client)

        def post(body: bytes) -> None:
            server.client.post("/v1/select", content=body).raise_for_status()

        for shape in shapes:
            requests = starmap(texts.request, repeat(shape))
            bodies = (json.dumps(request).encode() for request in requests)
            times = (
                median_ms(post, bodies),
                median_ms(lambda request: client.select(**request), requests),
                1000 * command(server.folder, "select", stdin=next(bodies))[0],
                resident_mb(server),
            )
            print("| " + " | ".join(f"{each:.4g}" for each in (*shape, *times)) + " |")


def bulk(folder: Path, turns: int, seed: int) -> Timings:
    folder.mkdir()
    steps = {
        "import": [write_log(folder / "log.jsonl", turns, seed)],
        "train": ["--policy", "bulk", "--promote", "never", "--max-turns", turns],
        "evaluate": ["bulk@1", "first", "--max-turns", turns],
        "export": [],
        "backup": [folder / "backup.db"],
    }
    timings = {}
    for name, arguments in steps.items():
        timings[f"{name}, s"], timings[f"{name}, MB"] = command(folder, name, *arguments)
        print(f"{name} of {turns:,} turns: {timings[f'{name}, s']:.1f} s", file=sys.stderr)
    return timings


def with_stored(folder: Path, log: Path, copies: int, texts: Texts) -> Timings:
    """Times each call while an experiment runs."""
    fill(folder, log, copies)
    command(folder, "train", "--promote", "always", "--max-turns", 10_000)
    server = Server(folder).start()
    try:
        timings = _routes(server, texts)
        timings["the largest process, MB"] = resident_mb(server)
    finally:
        server.stop()
    for name in ("policies", "experiments"):
        timings[f"nextact {name}, ms"] = 1000 * median(command(folder, name)[0] for _ in range(3))
    return timings


def _routes(server: Server, texts: Texts) -> Timings:
    def call(method: str, path: str, body: object = None) -> Any:
        answer = server.client.request(method, path, json=body).raise_for_status()
        return answer.json() if "json" in answer.headers["content-type"] else answer.text

    call("PATCH", "/v1/policies/default", {"retrain": False})
    arms = [{"policy": "default", "weight": 1}, {"policy": "first", "weight": 1}]
    call("POST", "/v1/experiments", {"name": "x", "arms": arms})
    wait_settled(server.client)
    answers = []

    def select(request: object) -> None:
        answers.append(call("POST", "/v1/select", request))

    ratings = ({"dialogue_id": each["dialogue_id"], "rating": 4} for each in answers)
    timings = {
        "POST /v1/select": median_ms(select, (texts.request() for _ in count()), 500),
        "POST /v1/feedback": median_ms(partial(call, "POST", "/v1/feedback"), ratings, 500),
    }
    wait_settled(server.client)
    # The other arm is a fixed rule, whose decisions take next to nothing to explain.
    scored = next(each for each in answers if each["policy"]["name"] == "default")
    known = {
        "/v1/dialogues/{id}": scored["dialogue_id"],
        "/v1/decisions/{id}/explanation": scored["decision_id"],
        "/v1/trainings/{id}": call("GET", "/v1/trainings")["trainings"][0]["id"],
        "/v1/policies/{name}": "default",
        "/v1/experiments/{name}": "x",
    }
    endless = ("/v1/export", "/v1/turns/stream")
    for route, methods in call("GET", "/openapi.json")["paths"].items():
        needs = any(each["required"] for each in methods.get("get", {}).get("parameters", ()))
        if "get" in methods and route not in endless and (route in known or not needs):
            path = route.format(id=known.get(route), name=known.get(route))
            timings[f"GET {route}"] = median_ms(partial(call, "GET"), repeat(path), 9)
    paths = (f"/v1/dialogues/{each['dialogue_id']}" for each in answers)
    timings["DELETE /v1/dialogues/{id}"] = median_ms(partial(call, "DELETE"), paths)
    return {f"{name}, ms": each for name, each in timings.items()}


def table(sizes: tuple[int, int], small: Timings, large: Timings) -> None:
    print(f"\n| | {sizes[0]:,} turns | {sizes[1]:,} turns | ratio |")
    for name, each in small.items():
        print(f"| {name} | {each:.4g} | {large[name]:.4g} | {large[name] / each:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds dstc11-hotel")
    parser.add_argument("--only", choices=("requests", "stored", "bulk"))
    parser.add_argument("--turns", type=int, default=500_000, help="bulk; twice as many are stored")
    parser.add_argument("--seed", type=int, default=200)
    flags = parser.parse_args()
    texts, turns, seed = Texts(flags.data, flags.seed), flags.turns, flags.seed
    if flags.only in (None, "requests"):
        sizes_of_request(texts)
    if flags.only in (None, "stored"):
        with tempfile.TemporaryDirectory() as name:
            log = write_log(Path(name) / "log.jsonl", turns // 50, seed + 2)
            timings = [with_stored(Path(name) / f"{n}", log, n, texts) for n in (1, 100)]
        table((turns // 50, 2 * turns), *timings)
    if flags.only in (None, "bulk"):
        with tempfile.TemporaryDirectory() as name:
            small = bulk(Path(name) / "small", turns // 10, seed)
            table((turns // 10, turns), small, bulk(Path(name) / "large", turns, seed + 1))


if __name__ == "__main__":
    main()
