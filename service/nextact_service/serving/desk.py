"""One API process's hot path. Requests that arrive together share a forward pass and a commit."""

import asyncio
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import structlog
from msgspec.structs import replace

from nextact_service import feedback, metrics, selecting
from nextact_service.errors import Busy
from nextact_service.experiments.routing import Route
from nextact_service.feedback import FeedbackRequest
from nextact_service.selecting import Question, SelectRequest
from nextact_service.serving.catalog import Catalog
from nextact_service.serving.writer import LogWriter, Parcel
from nextact_service.settings import Settings
from nextact_storage import processes
from nextact_storage.database import Database, Unavailable
from nextact_storage.log.appending import Decision, Receipt, Write
from nextact_storage.processes import BEAT_SECONDS, Health, Process

_log = structlog.get_logger()
_FEEDBACK_SECONDS = 3.0
_LOAD_SECONDS = 3.0
_SILENT_SECONDS = 1.5
_MOST_IN_FLIGHT = 1_024
_CANDIDATES_A_PASS = 128
"""A larger batch is split, so that one part is committed while the next is scored."""

_Answer = asyncio.Future[tuple[Decision, Receipt]]


class Desk:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._deadline = settings.deadline_ms / 1000
        self._id = uuid.uuid4().hex
        self._asked: list[tuple[Question, int, _Answer]] = []
        self._in_flight = 0
        self._health = Health()
        self._closed = threading.Event()
        self.catalog = Catalog(database)
        self._writer = LogWriter(database)
        self._listener = database.bus.listen("revision")
        with suppress(Unavailable):
            self.catalog.refresh()
            self._beat()
        self._watcher = threading.Thread(target=self._watch, name="watcher", daemon=True)
        self._watcher.start()

    async def select(self, request: SelectRequest, size: int) -> dict[str, Any]:
        if self._in_flight >= _MOST_IN_FLIGHT:
            raise Busy("too many selects are waiting")
        self._in_flight += 1
        try:
            question = await self._ask(request)
            loop = asyncio.get_running_loop()
            answer: _Answer = loop.create_future()
            self._asked.append((question, size, answer))
            if self._in_flight == 1:
                self._decide()
            elif len(self._asked) == 1:
                # Runs after every request that the loop has already read, and waits for no other.
                loop.call_soon(self._decide)
            return selecting.answer(question, *await answer)
        finally:
            self._in_flight -= 1

    async def feedback(self, request: FeedbackRequest, size: int) -> dict[str, Any]:
        judgement = feedback.judge(request, time.time())
        answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self._write([judgement], [answer], size, _FEEDBACK_SECONDS)
        _, receipt = await answer
        return feedback.acknowledge(receipt)

    def process(self) -> Process:
        health = replace(self._health, queued=self._writer.queued, problems=self.catalog.problems)
        return Process(self._id, "api", False, time.time(), self.catalog.revision, health)

    def close(self) -> None:
        self._closed.set()
        self._listener.woken.set()
        self._writer.close(seconds=5.0)
        self._watcher.join(1.0)
        if not self._writer.queued:
            with suppress(Unavailable), self._database.write() as connection:
                processes.leave(connection, self._id)

    async def _ask(self, request: SelectRequest) -> Question:
        catalog, router = self.catalog, self.catalog.router
        ids = selecting.identify(request, time.time())
        unit = ids[1], request.user_id
        if request.policy is None:
            route = (
                router.find(*unit)
                or await self._look_up(lambda: router.load(*unit), self._deadline / 2)
                or router.guess(*unit)
            )
        else:
            route = Route(request.policy)
        served = (
            catalog.find(route.policy)
            or await self._look_up(lambda: catalog.load(route.policy), _LOAD_SECONDS)
            or selecting.unavailable(route.policy)
        )
        return selecting.ask(request, ids, served, route)

    async def _look_up[T](self, load: Callable[[], T], seconds: float) -> T | None:
        """None if the database is too slow. One that has fallen silent gets only a moment."""
        if time.monotonic() - self.catalog.read_at > _SILENT_SECONDS:
            seconds = min(seconds, self._deadline / 5)
        try:
            return await asyncio.wait_for(asyncio.to_thread(load), seconds)
        except Unavailable, TimeoutError:
            return None

    def _decide(self) -> None:
        count = size = 0
        for question, _, _ in self._asked:
            if size >= _CANDIDATES_A_PASS:
                asyncio.get_running_loop().call_soon(self._decide)
                break
            count, size = count + 1, size + len(question.candidates)
        asked, self._asked = self._asked[:count], self._asked[count:]
        decisions = selecting.decide([question for question, _, _ in asked], time.time())
        writes, answers, size = [], [], 0
        for (question, length, answer), decision in zip(asked, decisions, strict=True):
            if decision.decided.fallback:
                self._health.fallbacks += 1
                metrics.FALLBACKS.inc()
            if question.request.dry_run:
                _settle([decision], [answer], [None])
            else:
                writes.append(decision)
                answers.append(answer)
                size += length
        if writes:
            self._write(writes, answers, size, self._deadline)
        metrics.SELECTS.inc(count)

    def _write(
        self, writes: Sequence[Write], answers: list[asyncio.Future[Any]], size: int, wait: float
    ) -> None:
        """Answers each write after its commit, or without a receipt once `wait` has passed."""
        loop = asyncio.get_running_loop()
        decisions = isinstance(writes[0], Decision)

        def settle(receipts: Sequence[Receipt]) -> None:
            timer.cancel()
            unconfirmed = _settle(writes, answers, receipts)
            if unconfirmed and decisions:
                self._health.unconfirmed += unconfirmed
                metrics.UNCONFIRMED.inc(unconfirmed)

        def done(receipts: Sequence[Receipt]) -> None:
            with suppress(RuntimeError):  # The loop has closed, and nobody is waiting.
                loop.call_soon_threadsafe(settle, receipts)

        expires = None if decisions else time.monotonic() + wait
        taken = self._writer.submit(Parcel(writes, size + 512 * len(writes), done, expires))
        nothing = [None] * len(writes)
        timer = loop.call_later(wait, settle, nothing)  # Set while the writer wakes.
        if not taken:
            if decisions:
                self._health.dropped += len(writes)
                metrics.DROPPED.inc(len(writes))
            settle(nothing)

    def _beat(self) -> None:
        with self._database.write() as connection:
            processes.beat(connection, self.process())

    def _watch(self) -> None:
        told, told_at = self.catalog.revision, time.monotonic()
        while not self._closed.is_set():
            try:
                self.catalog.refresh()
                revision = self.catalog.revision
                if revision != told or time.monotonic() - told_at > BEAT_SECONDS:
                    self._beat()
                    told, told_at = revision, time.monotonic()
            except Unavailable:
                pass
            except Exception:
                _log.exception("the policies cannot be loaded")
                self._closed.wait(BEAT_SECONDS)
            self._listener.wait()


def _settle(
    writes: Sequence[Write], answers: Sequence[asyncio.Future[Any]], receipts: Sequence[Receipt]
) -> int:
    """Answers those that still wait, and counts the ones that got no receipt."""
    unconfirmed = 0
    for write, answer, receipt in zip(writes, answers, receipts, strict=True):
        if not answer.done():
            answer.set_result((write, receipt))
            unconfirmed += receipt is None
    return unconfirmed
