"""Plays the help desk against a server, as an A/B test. The bot only selects and gives feedback."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import httpx2
from msgspec import to_builtins

from nextact_models.dialogue.situation import Candidate, Situation
from nextact_service.demo.help_desk import HelpDesk
from nextact_service.demo.world import World

EXPERIMENT = "help-desk"
LEARNER, CONTROL = "default", "starter"
"""The same weights at first. Only one of them learns."""

_SOURCES = {
    "ask": "diagnosis",
    "identify": "identity",
    "fix": "fix",
    "apologise": "apology",
    "voucher": "voucher",
    "close": "goodbye",
}


class _SourcedHelpDesk(HelpDesk):
    """Names the skill behind each candidate, as most bots would, for the dashboard to compare."""

    def word(self, move: str) -> Candidate:
        return Candidate(text=super().word(move).text, source=_SOURCES[move.split()[0]])


def start(client: httpx2.Client) -> None:
    arms = [{"policy": policy, "weight": 1} for policy in (LEARNER, CONTROL)]
    _post(client, "/v1/experiments", name=EXPERIMENT, arms=arms, control=CONTROL)


def standing(client: httpx2.Client) -> dict[str, Any]:
    """The experiment, as the API gives it."""
    experiment: dict[str, Any] = (
        client.get(f"/v1/experiments/{EXPERIMENT}").raise_for_status().json()
    )
    return experiment


def customers(client: httpx2.Client, seed: int) -> Iterator[int]:
    """Serves one customer after another, and yields how many there have been."""
    world = _SourcedHelpDesk(seed)
    for number in count(1):
        _converse(client, world, f"customer-{seed}-{number}")
        yield number


def _converse(client: httpx2.Client, world: World, dialogue_id: str) -> None:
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


def _post(client: httpx2.Client, route: str, **body: object) -> Any:
    return client.post(route, json=body).raise_for_status().json()
