"""How long an experiment's results take to read, and to route a select, as the log grows."""

import argparse
import random
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

from nextact_models.dialogue.situation import Candidate
from nextact_service.experiments import requests, views
from nextact_service.experiments.routing import Router
from nextact_storage.database import Database
from nextact_storage.log.appending import Decision, append
from nextact_storage.log.events import Decided, Feedback

_LENGTH, _BATCH = 5, 1_000


def _log(database: Database, router: Router, turns: range, chance: random.Random) -> None:
    writes = []
    for turn in turns:
        dialogue, last = f"d{turn // _LENGTH}", turn % _LENGTH == _LENGTH - 1
        _, arm, phase = router.load(dialogue, None)
        feedback = Feedback(rating=chance.randint(1, 5), end=True) if last else None
        decided = Decided(
            candidates=[Candidate("Hello")], sent=0, experiment=arm, phase=phase, feedback=feedback
        )
        writes.append(Decision(f"t{turn:09d}", dialogue, None, time.time(), [], decided, False))
    with database.write() as connection:
        append(connection, writes, time.time())


def _cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _measure(database: Database, sizes: list[int]) -> None:
    request = requests.ExperimentRequest(name="x", arms=[{"policy": "first"}, {"policy": "random"}])
    requests.start(database, request, time.time())
    router, chance, stored = Router(database), random.Random(0), 0
    with database.read() as connection:
        router.refresh(connection)

    def read() -> str:
        return views.read(database, "x", 0, time.time()).model_dump_json()

    print(f"| turns stored | results | after one more dialogue | routing |\n{'|---' * 4}|")
    for size in sizes:
        while stored < size:
            step = min(_BATCH, max(stored // 100, 1) * _LENGTH)
            _log(database, router, range(stored, stored := stored + step), chance)
            read()
        idle, fresh = [_cpu_seconds(read) for _ in range(50)], []
        for _ in range(50):
            _log(database, router, range(stored, stored := stored + _LENGTH), chance)
            fresh.append(_cpu_seconds(read))
        routing = _cpu_seconds(lambda: [router.find("dialogue", None) for _ in range(100_000)])
        cells = (
            f"{1e3 * median(idle):.1f} ms | {1e3 * median(fresh):.1f} ms | {10 * routing:.1f} µs"
        )
        print(f"| {size:,} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 1_000_000])
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Database.in_folder(Path(folder))) as database,
    ):
        database.migrate()
        _measure(database, parser.parse_args().sizes)


if __name__ == "__main__":
    main()
