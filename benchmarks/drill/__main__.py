"""Runs the drill, prints its figures, and exits with 1 if any promise was broken.

    python -m benchmarks.drill [--seconds 600] [--rate 50]

Every process is killed in the first half. PostgreSQL and Redis fail in both halves, and memory is
judged in the second, when all four processes have had time to warm up and are left alive.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import redis

from benchmarks.backends import Postgres, Redis
from benchmarks.drill.audit import broken_promises, stream_faults
from benchmarks.drill.deployment import Deployment, Worker, deployed, main_process, megabytes
from benchmarks.drill.reader import Reader
from benchmarks.drill.traffic import Traffic
from benchmarks.server import Server, wait_for

_OUTAGE_SECONDS = 5.0
_MOST_GROWTH = 0.05
"""Of a process's memory, from the third quarter of the drill to the fourth."""

Fault = tuple[str, Callable[[], object]]


class Drill:
    def __init__(self, parts: Deployment, postgres: Postgres, cache: Redis, rate: float) -> None:
        self._parts, self._postgres, self._cache = parts, postgres, cache
        urls = [replica.url for replica in parts.replicas]
        self._traffic, self._reader = Traffic(urls, rate, bots=8), Reader(urls)
        self._named: dict[str, Server | Worker] = {
            **{f"replica {n}": replica for n, replica in enumerate(parts.replicas, 1)},
            **{f"worker {n}": worker for n, worker in enumerate(parts.workers, 1)},
        }
        self._started = time.monotonic()

    def run(self, seconds: float) -> dict[str, Any]:
        kills = [(f"kill -9 {name}", partial(self._kill, p)) for name, p in self._named.items()]
        outages: list[Fault] = [
            ("restart PostgreSQL", partial(self._interrupt, self._postgres, self._postgres.stop)),
            ("flush Redis", self._flush),
            ("crash PostgreSQL", partial(self._interrupt, self._postgres, self._postgres.crash)),
            ("restart Redis", partial(self._interrupt, self._cache, self._cache.stop)),
        ]
        mixed = [fault for pair in zip(kills, outages, strict=True) for fault in pair]
        client, traffic = self._parts.replicas[0].client, self._traffic
        with self._reader:
            with traffic:
                self._inflict(mixed, seconds / 2)
                earlier = self._inflict(outages[:2], seconds / 4)
                later = self._inflict(outages[2:], seconds / 4)
            broken = broken_promises(client, traffic) + stream_faults(client, self._reader)
        with suppress(TimeoutError):
            wait_for(lambda: not client.get("/v1/status").json()["lag"], pause=0.5)
        status = client.get("/v1/status").json()
        broken += Counter(f"memory grew in {name}" for name in _grown(earlier, later))
        dead = [name for name, part in self._named.items() if part.process.poll() is not None]
        broken += Counter(f"{name} exited" for name in dead)
        broken += Counter({"events never learned": status["lag"]}) + Counter(status["problems"])
        percentiles = statistics.quantiles(traffic.seconds, n=100)
        return {
            "seconds": round(time.monotonic() - self._started),
            "selects": len(traffic.seconds),
            "answered before their commit": len(traffic.unconfirmed),
            "turns in the log": status["turns"],
            "feedback acknowledged": len(traffic.rewards),
            "select ms": {
                "median": round(1000 * percentiles[49], 1),
                "p99": round(1000 * percentiles[98], 1),
                "most": round(1000 * max(traffic.seconds), 1),
            },
            "versions served": len(traffic.versions),
            "turns streamed": len(self._reader.turns),
            "stream connections": self._reader.connections,
            "memory MB": {name: [round(earlier[name]), round(later[name])] for name in earlier},
            "broken promises": dict(broken),
        }

    def _inflict(self, faults: list[Fault], seconds: float) -> dict[str, float]:
        """Spreads the faults over the time, and returns each process's median memory in it."""
        samples: dict[str, list[float]] = {name: [] for name in self._named}
        start = time.monotonic()
        for number, fault in enumerate([*faults, None], 1):
            while True:
                for name, part in self._named.items():
                    samples[name].append(megabytes(main_process(part)))
                if time.monotonic() > start + seconds * number / (len(faults) + 1):
                    break
                time.sleep(1.0)
            if fault:
                print(f"{time.monotonic() - self._started:5.0f} s  {fault[0]}", file=sys.stderr)
                fault[1]()
        return {name: statistics.median(each) for name, each in samples.items()}

    def _kill(self, part: Server | Worker) -> None:
        if isinstance(part, Worker):
            part.kill()
            part.start().wait_until_working()
            return
        with self._traffic.excusing(part.url):
            part.kill()
            part.start()

    def _interrupt(self, backend: Postgres | Redis, halt: Callable[[], None]) -> None:
        halt()
        time.sleep(_OUTAGE_SECONDS)
        backend.start()

    def _flush(self) -> None:
        with redis.Redis.from_url(self._cache.url) as client:
            client.flushall()
            client.client_kill_filter(_type="pubsub")


def _grown(earlier: dict[str, float], later: dict[str, float]) -> list[str]:
    """An outage may hand the lead, and with it the learner, to the other worker. So each worker
    is held against the larger of the two."""
    leading = max(size for name, size in earlier.items() if name.startswith("worker"))
    usual = {name: leading if name.startswith("worker") else size for name, size in earlier.items()}
    return [name for name in later if later[name] > (1 + _MOST_GROWTH) * usual[name]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.drill", description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("--seconds", type=float, default=600.0, help="how long the load lasts")
    parser.add_argument("--rate", type=float, default=50.0, help="selects a second")
    flags = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="nextact-drill-"))
    print(f"The logs are in {folder}, and stay there if the drill fails.", file=sys.stderr)
    with (
        Postgres() as postgres,
        Redis() as cache,
        deployed(folder, database_url=postgres.new_database(), redis_url=cache.url) as parts,
    ):
        report = Drill(parts, postgres, cache, flags.rate).run(flags.seconds)
    print(json.dumps(report, indent=2))
    if report["broken promises"]:
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
