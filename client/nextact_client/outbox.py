"""What the service has not confirmed. It is sent again, in each dialogue's order, until it is."""

import asyncio
import json
import logging
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from nextact_client.answers import FeedbackAnswer, SelectAnswer, Status
from nextact_client.errors import Refused, Unreachable
from nextact_client.requests import encode
from nextact_client.wire import Wire, pauses

log = logging.getLogger("nextact_client")

MAX_BYTES = 64 << 20
_AT_ONCE = 16
_ATTEMPT_SECONDS = 5.0
_ROUNDS = 3
_CONFLICT = 409


@dataclass(slots=True)
class Report:
    """Feedback, whose id makes it count once."""

    body: bytes
    dialogue_id: str | None
    decision_id: str | None

    async def deliver(self, wire: Wire) -> None:
        await _feedback(wire, self.body)


@dataclass(slots=True)
class TurnReport(Report):
    """A select, with what the bot sent in the end."""

    sent: int | None
    own_choice: bool
    """No policy chose it, so it is logged as shadow mode logs a turn: with no probability."""

    async def deliver(self, wire: Wire) -> None:
        fields = json.loads(self.body) | ({"sent": self.sent} if self.own_choice else {})
        correction = encode({"decision_id": self.decision_id, "sent": self.sent})
        for _ in range(_ROUNDS):
            try:
                answer = await _post(wire, "/v1/select", encode(fields), SelectAnswer)
            except Refused as refusal:
                if refusal.status != _CONFLICT:
                    raise
                # The first attempt did arrive, and only its answer was lost.
                await _feedback(wire, correction)
                return
            assumed = answer.index if fields.get("sent") is None else fields["sent"]
            if answer.logged and assumed == self.sent:
                return
            # Feedback is answered after its commit, so it also tells whether the turn is there.
            if await _feedback(wire, correction) == "recorded":
                return
        raise Refused(410, "the database works and does not take the turn: it was erased")


class Outbox:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._lanes: dict[str, deque[Report]] = {}
        self._lane_of: dict[str | None, str] = {}
        self._reports_on: Counter[str | None] = Counter()
        self._bytes = 0
        self._task: asyncio.Task[None] | None = None
        self._full = False
        self.waiting = 0
        self.lost = 0

    def holds(self, dialogue_id: str | None, decision_id: str | None) -> bool:
        """Whether something about these must reach the log first."""
        return dialogue_id in self._lanes or decision_id in self._lane_of

    def add(self, report: Report) -> bool:
        """False if there is no room."""
        was_full, self._full = self._full, self._bytes + len(report.body) > MAX_BYTES
        if self._full:
            if not was_full:
                log.error("%d MiB wait for nextact, so further reports are lost", MAX_BYTES >> 20)
            self.lost += 1
            return False
        lane = self._lane_of.get(report.decision_id) or report.dialogue_id or report.decision_id
        self._lanes.setdefault(lane or "", deque()).append(report)
        if report.decision_id:
            self._lane_of[report.decision_id] = lane or ""
        self._reports_on[report.decision_id] += 1
        self._bytes += len(report.body)
        self.waiting += 1
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        return True

    async def flush(self, seconds: float) -> bool:
        if self._task:
            await asyncio.wait([self._task], timeout=seconds)
        return not self.waiting

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            with suppress(asyncio.CancelledError):
                await self._task
        if self.waiting:
            log.error("closed with %d reports that nextact never confirmed", self.waiting)

    async def _drain(self) -> None:
        """One dialogue probes a service that is down. Many follow once it answers."""
        width, waits = 1, pauses()
        while self._lanes:
            if any(await asyncio.gather(*map(self._advance, islice(self._lanes, width)))):
                width, waits = _AT_ONCE, pauses()
            else:
                width = 1
                await asyncio.sleep(next(waits))

    async def _advance(self, name: str) -> bool:
        lane = self._lanes[name]
        while lane:
            try:
                await lane[0].deliver(self._wire)
            except Unreachable:
                self._lanes[name] = self._lanes.pop(name)  # To the back, so that it blocks nobody.
                return False
            except Refused as refusal:
                log.error("nextact refused a late report: %s", refusal)
                self.lost += 1
            self._forget(lane.popleft())
        del self._lanes[name]
        return True

    def _forget(self, report: Report) -> None:
        self._bytes -= len(report.body)
        self.waiting -= 1
        self._reports_on[report.decision_id] -= 1
        if not self._reports_on[report.decision_id]:
            del self._reports_on[report.decision_id]
            self._lane_of.pop(report.decision_id, None)


async def _feedback(wire: Wire, body: bytes) -> Status:
    return (await _post(wire, "/v1/feedback", body, FeedbackAnswer)).status


async def _post[T](wire: Wire, path: str, body: bytes, kind: type[T]) -> T:
    return await wire.call("POST", path, body, kind, _ATTEMPT_SECONDS, retry=False)
