"""Load from `wrk`, which leaves nearly all of the processor to the server."""

import json
import os
import subprocess
import tempfile
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.requests import Texts

_SCRIPT = Path(__file__).with_name("load.lua")
_MOST_A_CONNECTION, _MOST_A_SECOND = 3_000, 8_000


class Load(NamedTuple):
    rate: float
    median_ms: float
    p99_ms: float


class Loader:
    """Holds one file of requests. Every server that is compared gets each of them at most once."""

    def __init__(self, texts: Texts, connections: int, seconds: int) -> None:
        self.connections, self.seconds = connections, seconds
        self._folder = tempfile.TemporaryDirectory()
        self._file = Path(self._folder.name) / "requests.jsonl"
        count = seconds * min(connections * _MOST_A_CONNECTION, _MOST_A_SECOND)
        with self._file.open("wb") as file:
            file.writelines(body + b"\n" for body in islice(texts.bodies(), count))
            file.flush()
            os.fsync(file.fileno())  # Else a server's commit would wait for it.

    def run(self, url: str, *, again: bool = False) -> Load:
        """`again` repeats the requests, for a server that does not look at them."""
        flags = ["-t1", f"-c{self.connections}", f"-d{self.seconds}s", "--timeout", "10s"]
        done = subprocess.run(
            ["wrk", *flags, "-s", _SCRIPT, url, "--", self._file, "again" if again else "once"],
            capture_output=True,
            check=True,
        )
        result = json.loads(done.stdout.splitlines()[-1])
        if failed := result.pop("failed"):
            raise RuntimeError(f"{failed} requests to {url} failed")
        return Load(**result)
