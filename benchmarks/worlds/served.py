"""Plays a world against a real server, as a bot would: select, then feedback."""

from collections.abc import Iterator, Sequence
from typing import Any

import httpx2
import msgspec

from benchmarks.server import serving, wait_settled
from benchmarks.worlds.exam import Exam
from nextact_models.dialogue.situation import Message, Situation
from nextact_service.demo.world import World

_PAUSES = (100, 375, 625, 800)
"""When to let training catch up. Without pauses, a script outruns it as no crowd of users would."""


def served_curve(world: World, exam: Exam, marks: Sequence[int]) -> Iterator[float]:
    """A new server's share of best after each of these numbers of dialogues."""
    with serving() as client:

        def best(situation: Situation) -> int:
            return _select(client, situation, explore=False, dry_run=True)["index"]

        for mark in marks:
            while world.dialogues < mark:
                converse(client, world)
                if world.dialogues in _PAUSES:
                    wait_settled(client)
            wait_settled(client)
            yield exam.sit(best, mark)


def converse(client: httpx2.Client, world: World) -> None:
    situation: Situation | None = world.reset()[0]
    while situation is not None:
        answer = _select(client, situation, dialogue_id=world.dialogues)
        situation, _, ended, _, feedback = world.step(answer["index"])
        news = msgspec.to_builtins(feedback) | ({"end": True} if ended else {})
        if news:
            request = {"decision_id": answer["decision_id"], **news}
            client.post("/v1/feedback", json=request).raise_for_status()


def _select(client: httpx2.Client, situation: Situation, **fields: object) -> dict[str, Any]:
    request = {
        "messages": [_message(each) for each in situation.messages],
        "candidates": msgspec.to_builtins(situation.candidates),
        "features": situation.features,
        **fields,
    }
    return client.post("/v1/select", json=request).raise_for_status().json()


def _message(message: Message) -> dict[str, Any]:
    """A route has no words, so it stands in the history as a tool call."""
    said: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.source and not message.content:
        said["tool_calls"] = [{"type": "function", "function": {"name": message.source}}]
    return said
