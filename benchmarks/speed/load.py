"""Load from `wrk`, which leaves nearly all of the processor to the server."""

import json
import subprocess
import tempfile
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.requests import Texts

_SCRIPT = Path(__file__).with_name("load.lua")


class Load(NamedTuple):
    rate: float
    median_ms: float
    p99_ms: float


class Loader:
    """Holds one file of requests. Every server that is compared gets each of them at most once."""

    def __init__(self, texts: Texts, count: int) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._file = Path(self._folder.name) / "requests.jsonl"
        with self._file.open("wb") as file:
            file.writelines(body + b"\n" for body in islice(texts.bodies(), count))

    def run(self, url: str, connections: int, seconds: int) -> Load:
        flags = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "10s", "-s", _SCRIPT]
        done = subprocess.run(
            ["wrk", *flags, url, "--", self._file], capture_output=True, check=True
        )
        result = json.loads(done.stdout.splitlines()[-1])
        if failed := result.pop("failed"):
            raise RuntimeError(f"{failed} requests to {url} failed")
        return Load(**result)
