"""The client's logic, written once, for asyncio. `blocking` runs it for everyone else."""

import asyncio
import os
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing, suppress
from typing import Any, Self, Unpack
from urllib.parse import urlencode

import httpx2
from msgspec.structs import asdict

from nextact_client.answers import (
    Decision,
    FeedbackAnswer,
    FeedbackEvent,
    Receipt,
    Score,
    SelectAnswer,
    TurnEvent,
)
from nextact_client.chat import is_eligible, to_candidate, to_message
from nextact_client.dialogue import AsyncDialogue
from nextact_client.errors import Refused, Unreachable
from nextact_client.outbox import Outbox, Report, TurnReport, log
from nextact_client.requests import Candidate, FeedbackFields, Id, SelectOptions, encode, new_id
from nextact_client.wire import Wire, decode, pauses

_EVENTS: dict[str, type[TurnEvent | FeedbackEvent]] = {"turn": TurnEvent, "feedback": FeedbackEvent}


class AsyncClient:
    """`deadline` is the most seconds that a select or a feedback takes, retries included.

    The URL and the key default to `NEXTACT_URL` and `NEXTACT_API_KEY`.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        deadline: float = 1.0,
        transport: httpx2.AsyncBaseTransport | None = None,
    ) -> None:
        if not deadline > 0:
            raise ValueError("the deadline must be a positive number of seconds")
        url = url or os.environ.get("NEXTACT_URL") or "http://127.0.0.1:8000"
        self._wire = Wire(url, api_key or os.environ.get("NEXTACT_API_KEY"), transport)
        self._outbox = Outbox(self._wire)
        self._deadline = deadline
        self._down = False

    @property
    def waiting(self) -> int:
        """How many turns and pieces of feedback the service has yet to confirm."""
        return self._outbox.waiting

    @property
    def lost(self) -> int:
        """How many of them found no room to wait, or were refused when they did arrive."""
        return self._outbox.lost

    async def select[Chosen](
        self,
        messages: Iterable[object],
        candidates: Iterable[Chosen],
        *,
        fallback: int | None = None,
        **options: Unpack[SelectOptions],
    ) -> Decision[Chosen]:
        """Picks a candidate.

        Without an answer in time, it is the one at `fallback`, or else the first eligible one.
        """
        if isinstance(candidates, str):
            raise TypeError("candidates must be a list, not one string")
        given = list(candidates)
        offers = [to_candidate(each) for each in given]
        spare = _spare(offers, fallback, options.get("sent"))
        decision_id = _text(options.get("decision_id")) or new_id()
        dialogue_id = _text(options.get("dialogue_id")) or decision_id
        history = [to_message(each) for each in messages]
        fields = {**options, "messages": history, "candidates": offers, "decision_id": decision_id}
        body = encode(fields)
        # A turn must not overtake its dialogue's backlog, so it is scored now and logged later.
        behind = self._outbox.holds(dialogue_id, None)
        try:
            asked = encode({**fields, "dry_run": True}) if behind else body
            answer = await self._post("/v1/select", asked, SelectAnswer)
        except Unreachable as error:
            answer = _own_answer(decision_id, dialogue_id, offers, spare, error)
        except asyncio.CancelledError:
            if not options.get("dry_run"):
                sent = options.get("sent")
                self._outbox.add(TurnReport(body, dialogue_id, decision_id, sent, False))
            raise
        if not (answer.logged or options.get("dry_run")):
            sent = answer.index if options.get("sent") is None else options["sent"]
            self._outbox.add(TurnReport(body, dialogue_id, decision_id, sent, not answer.policy))
        return Decision(**asdict(answer), chosen=given[answer.index])

    async def feedback(
        self, decision_id: Id | None = None, **fields: Unpack[FeedbackFields]
    ) -> Receipt:
        """Tells what came of a decision or a dialogue. What is `queued` is delivered later."""
        feedback_id = _text(fields.get("feedback_id")) or new_id()
        body = encode({**fields, "decision_id": decision_id, "feedback_id": feedback_id})
        report = Report(body, _text(fields.get("dialogue_id")), _text(decision_id))
        if not self._outbox.holds(report.dialogue_id, report.decision_id):
            try:
                with suppress(Unreachable):
                    return (await self._post("/v1/feedback", body, FeedbackAnswer)).status
            except asyncio.CancelledError:
                self._outbox.add(report)
                raise
        return "queued" if self._outbox.add(report) else "lost"

    def dialogue(
        self, id: Id | None = None, *, user_id: Id | None = None, messages: Iterable[object] = ()
    ) -> AsyncDialogue:
        return AsyncDialogue(self, id, user_id, messages)

    async def stream(self, after: str | None = None) -> AsyncGenerator[TurnEvent | FeedbackEvent]:
        """Turns and feedback from now, or from a cursor ("0" is the start), without end.

        It reconnects by itself, with no gap and no repeat.
        """
        waits = pauses()
        while True:
            query = "" if after is None else f"?{urlencode({'after': after})}"
            try:
                async with aclosing(self._wire.events(f"/v1/turns/stream{query}")) as events:
                    async for event in events:
                        if event.event in _EVENTS:
                            yield decode(event.data, _EVENTS[event.event])
                        if event.id and event.id != after:
                            after, waits = event.id, pauses()
            except Unreachable as error:
                log.info("the stream broke (%s); reconnecting", error)
            await asyncio.sleep(next(waits))

    async def request(
        self, method: str, path: str, body: object = None, *, deadline: float = 30.0
    ) -> Any:
        """Calls any other route, and returns its JSON. Only a `GET` is retried."""
        data = b"" if body is None else encode(body)
        return await self._wire.call(method, path, data, object, deadline, retry=method == "GET")

    async def flush(self, seconds: float = 30.0) -> bool:
        """Waits until everything is confirmed. False if some of it still waits after `seconds`."""
        return await self._outbox.flush(seconds)

    async def close(self, seconds: float = 5.0) -> None:
        """Flushes for at most `seconds`. What waits after that is lost, and logged as an error."""
        await self._outbox.flush(seconds)
        await self._outbox.close()
        await self._wire.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _post[T](self, path: str, body: bytes, kind: type[T]) -> T:
        """A service that is known to be down gets one attempt, so that users do not wait for it."""
        retry = not (self._down and self.waiting)
        try:
            answer = await self._wire.call("POST", path, body, kind, self._deadline, retry=retry)
        except Unreachable as error:
            if not self._down:
                log.warning("nextact is out of reach (%s); reports will wait for it", error)
            self._down = True
            raise
        self._down = False
        return answer


def _text(identity: Id | None) -> str | None:
    return None if identity is None else str(identity)


def _spare(offers: list[Candidate], fallback: int | None, sent: int | None) -> int:
    """Checked on every call, so that a mistake shows before an outage does."""
    eligible = [index for index, offer in enumerate(offers) if is_eligible(offer)]
    if not eligible:
        raise Refused(422, "candidates: none is eligible: each is blank or excluded")
    if fallback is not None and fallback not in eligible:
        raise Refused(422, "fallback: must be the index of an eligible candidate")
    if sent is not None and sent in eligible:
        return sent
    return eligible[0] if fallback is None else fallback


def _own_answer(
    decision_id: str, dialogue_id: str, offers: list[Candidate], index: int, cause: Unreachable
) -> SelectAnswer:
    return SelectAnswer(
        decision_id=decision_id,
        dialogue_id=dialogue_id,
        index=index,
        candidate=offers[index],
        probability=1.0,
        scores=[Score(0.0, 0.0, float(each == index)) for each in range(len(offers))],
        fallback=f"the service is out of reach: {cause}",
        logged=False,
    )
