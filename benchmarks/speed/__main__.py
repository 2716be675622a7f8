"""Selects a second and latency, beside Vowpal Wabbit behind FastAPI. Needs `wrk`.

python -m benchmarks.speed DATA_FOLDER [--postgres]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median

import httpx2
import psutil

from benchmarks.backends import Postgres, Redis
from benchmarks.intervals import estimate
from benchmarks.server import Server, free_port, running, train, wait_for, wait_settled
from benchmarks.speed.load import Load, Loader
from benchmarks.speed.logs import write_log
from benchmarks.speed.requests import Texts


@contextmanager
def peer(database_url: str) -> Iterator[str]:
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.speed.peer", str(port), database_url]

    def is_up() -> bool:
        with suppress(httpx2.TransportError):
            return httpx2.get(f"http://127.0.0.1:{port}/openapi.json", trust_env=False).is_success
        return False

    with subprocess.Popen(command) as process:
        try:
            wait_for(is_up)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def commit_ms(folder: Path) -> float:
    """One page, appended and synced."""
    times = []
    with (folder / "probe").open("ab", buffering=0) as file:
        for _ in range(200):
            started = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            times.append(time.perf_counter() - started)
    return 1000 * median(times)


def cpu_seconds(server: Server) -> float:
    children = psutil.Process(server.process.pid).children(recursive=True)
    return sum(sum(child.cpu_times()[:2]) for child in children)


def cross_encoder_ms(texts: Texts) -> float:
    """CPU for one request, with the time to load the model taken off."""
    from benchmarks.replies.peers import cross_encoder_scores
    from benchmarks.replies.sets import Context

    def seconds(count: int) -> float:
        requests = [texts.request() for _ in range(count)]
        contexts = [Context("", "", r["messages"], r["candidates"], [], []) for r in requests]
        started = time.process_time()
        cross_encoder_scores(contexts, messages=4)
        return time.process_time() - started

    seconds(1)
    return 1000 * (seconds(41) - seconds(1)) / 40


def compare(ours: Server, theirs: str, texts: Texts, rounds: int, seconds: int) -> float:
    """Servers take turns, so that a slow minute hits them alike. Returns our CPU ms a select."""

    def run(loader: Loader, url: str) -> Load:
        load = loader.run(url)
        wait_settled(ours.client)
        time.sleep(0.3)  # Requests that were in flight must not slow the next run.
        return load

    select, cpu = f"{ours.url}/v1/select", []
    for title, connections, field in (
        ("selects a second, 32 connections", 32, "rate"),
        ("median ms, 1 connection", 1, "median_ms"),
    ):
        # A warm-up for all, which also finds the faster form of the peer.
        loader = Loader(texts, connections, 1)
        run(loader, select)
        forms = {url: run(loader, url) for url in (f"{theirs}/loop", f"{theirs}/threads")}
        rival = min(
            forms, key=lambda url: forms[url].median_ms if connections == 1 else -forms[url].rate
        )
        limit = getattr(loader.run(f"{theirs}/limit", again=True), field)
        own, other = [], []
        for _ in range(rounds):
            loader, before = Loader(texts, connections, seconds), cpu_seconds(ours)
            own.append(getattr(load := run(loader, select), field))
            if connections > 1:
                cpu.append(1000 * (cpu_seconds(ours) - before) / load.rate / seconds)
            other.append(getattr(run(loader, rival), field))
        ratios = [left / right for left, right in zip(own, other, strict=True)]
        print(
            f"  {title}: nextact {estimate(own):.2f}, peer {estimate(other):.2f}, "
            f"ratio {estimate(ratios):.2f}, limit {limit:.2f}",
            flush=True,
        )
    status = ours.client.get("/v1/status").json()
    print(f"  not logged in time: {status['unconfirmed']}; fallbacks: {status['fallbacks']}")
    return median(cpu)


def while_training(ours: Server, texts: Texts, rounds: int, seconds: int) -> None:
    """Each round measures a later part of a training: reading the log, fitting, checking."""
    select = f"{ours.url}/v1/select"

    def is_under_way(job: str, progress: float) -> bool:
        return ours.client.get(f"/v1/trainings/{job}").json()["progress"] > progress

    idle, busy = [], []
    for number in range(rounds):
        idle.append(Loader(texts, 1, seconds).run(select).p99_ms)
        loader, request = Loader(texts, 1, seconds), {"promote": "never"}
        jobs = [ours.client.post("/v1/trainings", json=request).json()["id"] for _ in range(2)]
        wait_for(partial(is_under_way, jobs[0], 0.6 * number / rounds), pause=0.1)
        busy.append(loader.run(select).p99_ms)
        for job in reversed(jobs):
            ours.client.delete(f"/v1/trainings/{job}")
        wait_settled(ours.client)
    ratios = [during / before for during, before in zip(busy, idle, strict=True)]
    print(
        f"  p99 ms, 1 connection: idle {estimate(idle):.2f}, training {estimate(busy):.2f}, "
        f"ratio {estimate(ratios):.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds dstc11-hotel")
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--seed", type=int, default=100)
    flags = parser.parse_args()
    texts, lengths = Texts(flags.data, flags.seed), (flags.rounds, flags.seconds)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        print(f"one commit: {commit_ms(folder):.2f} ms")
        postgres = stack.enter_context(Postgres()) if flags.postgres else None
        redis = stack.enter_context(Redis()) if flags.postgres else None
        database = postgres.new_database() if postgres else f"sqlite:///{folder}/peer.db"
        theirs = stack.enter_context(peer(database))
        for trained in (False, True):
            settings = {}
            if postgres and redis:
                settings = {"database_url": postgres.new_database(), "redis_url": redis.url}
            with running(**settings) as ours:
                if trained:
                    log = write_log(folder / "log.jsonl", 10_000, flags.seed)
                    ours.client.post("/v1/dialogues", content=log.read_bytes())
                    train(ours.client, promote="always")
                wait_for(lambda: ours.client.get("/v1/status").json()["workers"])
                wait_settled(ours.client)
                print("a policy trained in the simulator" if trained else "an empty server")
                cpu = compare(ours, theirs, texts, *lengths)
                if trained and not postgres:
                    while_training(ours, texts, flags.rounds, 2 * flags.seconds)
            print(f"  CPU ms a select, the worker included: {cpu:.2f}")
        if not postgres:
            print(f"CPU ms a request of the cross-encoder: {cross_encoder_ms(texts):.0f}")


if __name__ == "__main__":
    main()
