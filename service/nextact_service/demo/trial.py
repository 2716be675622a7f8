"""Plays the help desk against a server, as an A/B test, by the routes that any bot would use."""

import time
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import httpx2
from msgspec import json, to_builtins

from nextact_models.dialogue.situation import Candidate, Situation
from nextact_service.demo.help_desk import HelpDesk
from nextact_service.demo.played import document
from nextact_service.demo.world import World, at_random, play

EXPERIMENT = "help-desk"
LEARNER, CONTROL = "default", "starter"
"""The same weights at first. Only one of them learns."""
OLD_DIALOGUES = 500

_A_TRAINING = 150
"""A training may take this many dialogues, and at most twice as many, before the next waits."""
_PLANNED_DIALOGUES = 600


class _DemoDesk(HelpDesk):
    """Easier than the benchmark's, to fit in a minute: skills have names, and everybody rates."""

    rated = 1.0

    def word(self, move: str) -> Candidate:
        return Candidate(text=super().word(move).text, source=move)


def learn_from_old_log(client: httpx2.Client, seed: int) -> None:
    """The log of a bot that picked at random. Gathering as much live would take the minute."""
    world = _DemoDesk(seed)
    played = (play(world, at_random)[0] for _ in range(OLD_DIALOGUES))
    lines = json.Encoder().encode_lines([document(each, f"old-{each.id}") for each in played])
    client.post("/v1/dialogues", content=lines).raise_for_status()
    _post(client, "/v1/trainings", policy=LEARNER)


def start(client: httpx2.Client) -> None:
    arms = [{"policy": policy, "weight": 1} for policy in (LEARNER, CONTROL)]
    _post(
        client,
        "/v1/experiments",
        name=EXPERIMENT,
        arms=arms,
        control=CONTROL,
        planned_units=_PLANNED_DIALOGUES,
    )


def standing(client: httpx2.Client) -> dict[str, Any]:
    """The experiment, as the API gives it."""
    experiment: dict[str, Any] = _get(client, f"/v1/experiments/{EXPERIMENT}")
    return experiment


def customers(client: httpx2.Client, seed: int) -> Iterator[int]:
    """Serves one customer after another, and yields how many there have been."""
    world = _DemoDesk(seed + 2**32)  # Not the customers of the old log.
    for number in count(1):
        converse(client, world, f"customer-{seed}-{number}")
        yield number


def in_step_with_training(client: httpx2.Client, served: Iterator[int]) -> Iterator[int]:
    """Holds customers back for a slow training, so that a busy machine tells the same story."""
    while True:
        latest = _get(client, "/v1/trainings?limit=1")["trainings"][0]
        yield from islice(served, _A_TRAINING)
        while not _get(client, f"/v1/trainings/{latest['id']}")["finished_at"]:
            time.sleep(0.5)


def converse(client: httpx2.Client, world: World, dialogue_id: str) -> None:
    situation: Situation | None = world.reset()[0]
    while situation is not None:
        decision = _post(
            client,
            "/v1/select",
            dialogue_id=dialogue_id,
            messages=[{"role": each.role, "content": each.content} for each in situation.messages],
            candidates=to_builtins(situation.candidates),
        )
        situation, _, ended, _, feedback = world.step(decision["index"])
        if (signals := to_builtins(feedback)) or ended:
            _post(client, "/v1/feedback", decision_id=decision["decision_id"], end=ended, **signals)


def _get(client: httpx2.Client, route: str) -> Any:
    return client.get(route).raise_for_status().json()


def _post(client: httpx2.Client, route: str, **body: object) -> Any:
    return client.post(route, json=body).raise_for_status().json()
