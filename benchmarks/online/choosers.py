"""The two contestants of a bandit benchmark: nextact's server, and Vowpal Wabbit."""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from httpx2 import Client
from vowpalwabbit import Workspace

from benchmarks.server import serving, wait_for

_PAUSE_EVERY = 10
"""Turns between pauses. Without any, a script outruns the learner as no crowd of users would."""


class Round(NamedTuple):
    """One turn, with the label that each candidate would get if it were chosen."""

    messages: list[dict[str, Any]]
    replies: Sequence[str | None]
    sources: Sequence[str | None]
    labels: Sequence[float]


def served_choices(rounds: Iterable[Round]) -> list[int]:
    """What a new server sends. It is told the label of that reply alone."""
    chosen = []
    with serving() as client:
        for turn, (messages, replies, sources, labels) in enumerate(rounds):
            pairs = zip(replies, sources, strict=True)
            candidates = [{"text": text, "source": source} for text, source in pairs]
            request = {"messages": messages, "candidates": candidates}
            answer = client.post("/v1/select", json=request).raise_for_status().json()
            feedback = {"decision_id": answer["decision_id"], "label": labels[answer["index"]]}
            client.post("/v1/feedback", json=feedback).raise_for_status()
            chosen.append(answer["index"])
            if turn % _PAUSE_EVERY == 0:
                wait_learned(client)
    return chosen


def wait_learned(client: Client) -> None:
    """Waits for the online learner. Trainings go on in the background, as they do in service."""
    wait_for(lambda: client.get("/v1/status").raise_for_status().json()["lag"] == 0)


class Wabbit(NamedTuple):
    """`--cb_explore_adf --squarecb`. It learns from each label before its next choice."""

    options: str
    words: bool
    length: bool

    def choices(self, rounds: Iterable[Round], seed: int) -> list[int]:
        workspace = Workspace(f"--cb_explore_adf --squarecb --quiet -b 18 {self.options}")
        chance, chosen = random.Random(seed), []
        for each in rounds:
            lines = list(self._lines(each))
            probabilities = workspace.predict(lines)
            (index,) = chance.choices(range(len(probabilities)), probabilities)
            cost = (3 - each.labels[index]) / 2
            lines[index + 1] = f"0:{cost}:{probabilities[index]} {lines[index + 1]}"
            workspace.learn(lines)
            chosen.append(index)
        workspace.finish()
        return chosen

    def _lines(self, turn: Round) -> Iterator[str]:
        said = _plain(turn.messages[-1]["content"]) if self.words else ""
        yield f"shared |u {said}"
        for reply, source in zip(turn.replies, turn.sources, strict=True):
            words = _plain(reply or "")
            line = f"|s source={''.join(_plain(source or '').split())}"
            line += f" |r {words}" if self.words else ""
            yield line + (f" |l length:{len(words.split()) / 10}" if self.length else "")


WABBITS = [
    Wabbit(f"{crosses}--gamma_scale {scale} -l {rate}", words, length)
    for (words, crosses), length, scale, rate in product(
        ((False, ""), (True, ""), (True, "-q ur -q us ")),
        (False, True),
        (10, 100, 1000),
        (0.1, 0.5),
    )
]


def _plain(text: str) -> str:
    return " ".join(re.sub("[|:]", " ", text).split())
