"""What the client adds to a select: `python -m benchmarks.client`.

The callers take turns in short runs against one server, so that its load falls on all alike.
"""

import asyncio
import statistics
import time
from collections.abc import Callable

import httpx2

from benchmarks.intervals import estimate
from benchmarks.server import running
from nextact_client import AsyncClient, Client

ROUNDS, CALLS = 10, 100
MESSAGES = [{"role": "user", "content": "My parcel never came, and it has been a week"}] * 4
CANDIDATES = [f"Sorry to hear that. Is your order number {n}?" for n in range(8)]
BODY = {"messages": MESSAGES, "candidates": CANDIDATES}


def measure(call: Callable[[], object]) -> tuple[float, float]:
    """The median wall time and the mean CPU time of a call, in milliseconds."""
    walls, cpu = [], time.process_time()
    for _ in range(CALLS):
        start = time.perf_counter()
        call()
        walls.append(time.perf_counter() - start)
    return 1e3 * statistics.median(walls), 1e3 * (time.process_time() - cpu) / CALLS


def main() -> None:
    with (
        running(["--no-worker"]) as server,
        Client(server.url) as client,
        asyncio.Runner() as runner,
    ):
        run = runner.get_loop().run_until_complete
        ours, raw = AsyncClient(server.url), httpx2.AsyncClient(base_url=server.url)
        callers: dict[str, Callable[[], object]] = {
            "httpx2.Client": lambda: server.client.post("/v1/select", json=BODY).json(),
            "Client": lambda: client.select(MESSAGES, CANDIDATES),
            "httpx2.AsyncClient": lambda: run(raw.post("/v1/select", json=BODY)).json(),
            "AsyncClient": lambda: run(ours.select(MESSAGES, CANDIDATES)),
        }
        rounds = [[measure(call) for call in callers.values()] for _ in range(ROUNDS + 1)][1:]
        run(ours.close())
        run(raw.aclose())
    print("| caller | median ms | CPU ms |\n|---|---|---|")
    for name, *results in zip(callers, *rounds, strict=True):
        wall, cpu = map(estimate, zip(*results, strict=True))
        print(f"| `{name}` | {wall:.2f} | {cpu:.2f} |")


if __name__ == "__main__":
    main()
