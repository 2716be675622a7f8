"""Bots that hold dialogues without a pause, and remember what they were promised."""

import itertools
import random
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import httpx2

_TURNS = 3
_QUESTIONS = ("My parcel never came", "I want a refund", "How do I log in?", "It arrived broken")
_REPLIES = ("Sorry to hear that!", "What is your order number?", "Let me find a colleague.")


class Traffic:
    """Runs inside a `with` block. As a client would, it retries with the same ids elsewhere."""

    def __init__(self, urls: Sequence[str], selects_a_second: float, bots: int = 4) -> None:
        self.logged: dict[str, int] = {}
        """The index of each decision that was answered with `logged: true`."""
        self.unconfirmed: list[str] = []
        self.rewards: dict[str, float] = {}
        """Acknowledged feedback, by its decision."""
        self.failures: Counter[str] = Counter()
        """Calls to a live server that went wrong. A 503 for feedback is not among them."""
        self.seconds: list[float] = []
        self.versions: set[int] = set()
        self._lives: dict[str, object] = {url: object() for url in urls}
        self._pause = bots / selects_a_second
        self._stopping = threading.Event()
        self._bots = [threading.Thread(target=self._run, args=(n,)) for n in range(bots)]

    def __enter__(self) -> Self:
        self._client = httpx2.Client(timeout=30, trust_env=False)
        for bot in self._bots:
            bot.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._client.close()

    def stop(self) -> None:
        self._stopping.set()
        for bot in self._bots:
            bot.join()

    @contextmanager
    def excusing(self, url: str) -> Iterator[None]:
        """The server is dead during this block. Bots still try it, and may fail."""
        self._lives[url] = None
        yield
        self._lives[url] = object()

    def _run(self, seed: int) -> None:
        rng = random.Random(seed)
        while True:
            dialogue_id = uuid.uuid4().hex
            messages: list[dict[str, str]] = []
            for turn in range(_TURNS):
                due = time.monotonic() + self._pause
                question = f"{rng.choice(_QUESTIONS)} ({rng.randrange(10**6)})"
                messages.append({"role": "user", "content": question})
                reply = self._take_turn(dialogue_id, turn, messages, rng)
                messages.append({"role": "assistant", "content": reply})
                if self._stopping.wait(due - time.monotonic()):
                    return

    def _take_turn(
        self, dialogue_id: str, turn: int, messages: list[dict[str, str]], rng: random.Random
    ) -> str:
        decision_id = f"{dialogue_id}-{turn}"
        request = {"dialogue_id": dialogue_id, "messages": messages, "candidates": _REPLIES}
        answer = self._post("/v1/select", request | {"decision_id": decision_id}, rng)
        if answer is None:
            return ""
        if answer["logged"]:
            self.logged[decision_id] = answer["index"]
        else:
            self.unconfirmed.append(decision_id)
        if answer["fallback"]:
            self.failures[f"fallback: {answer['fallback']}"] += 1
        self.versions.add(answer["policy"]["version"])
        # Never zero, so that feedback which counts twice shows.
        reward = (answer["index"] == 1) + rng.choice((0.25, 0.5))
        feedback = {"decision_id": decision_id, "feedback_id": "once", "reward": reward}
        if self._post("/v1/feedback", feedback | {"end": turn == _TURNS - 1}, rng):
            self.rewards[decision_id] = reward
        return _REPLIES[answer["index"]]

    def _post(self, route: str, body: dict[str, Any], rng: random.Random) -> Any:
        """None if the traffic was stopped before any server took it."""
        selecting = route == "/v1/select"
        for url in itertools.cycle(rng.sample(list(self._lives), len(self._lives))):
            life, started = self._lives[url], time.monotonic()
            outcome: int | str
            try:
                response = self._client.post(url + route, json=body)
                outcome = response.status_code
            except httpx2.TransportError as error:
                outcome = type(error).__name__
            if outcome == 200:
                if selecting:
                    self.seconds.append(time.monotonic() - started)
                return response.json()
            if life and life is self._lives[url] and (selecting or outcome != 503):
                self.failures[f"{route}: {outcome}"] += 1
            if self._stopping.wait(0.05):
                break
        return None
