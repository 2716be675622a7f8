"""Follows the stream of turns as a browser would, and moves on when its server goes."""

import itertools
import json
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

import httpx2


class Event(NamedTuple):
    id: int
    kind: str
    data: dict[str, Any]


def events_in(lines: Iterable[str]) -> Iterator[Event]:
    """An event that was cut off before its blank line does not count."""
    fields: dict[str, str] = {}
    for line in lines:
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
            continue
        if "data" in fields:
            yield Event(int(fields["id"]), fields["event"], json.loads(fields["data"]))
        fields = {}


class Reader:
    """Reads from the start of the log, inside a `with` block."""

    def __init__(self, urls: Sequence[str]) -> None:
        self.turns: list[str] = []
        """Decision ids, in the order in which they came."""
        self.feedback: list[str] = []
        self.connections = 0
        self._urls, self._cursor = urls, 0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        with httpx2.Client(timeout=2, trust_env=False) as client:
            for url in itertools.cycle(self._urls):
                with suppress(httpx2.HTTPError):
                    self._follow(client, url)
                if self._stopping.wait(0.1):
                    return

    def _follow(self, client: httpx2.Client, url: str) -> None:
        headers = {"Last-Event-ID": str(self._cursor)}
        with client.stream("GET", f"{url}/v1/turns/stream", headers=headers) as response:
            response.raise_for_status()
            self.connections += 1
            for event in events_in(response.iter_lines()):
                seen = self.turns if event.kind == "turn" else self.feedback
                seen.append(event.data["decision_id"])
                self._cursor = event.id
                if self._stopping.is_set():
                    return
