"""Keeps every experiment's running sums in step with the log. Any process may do it.

A step reads a page of events, works out what the dialogues in it now come to, and swaps that for
what they came to before. It takes the write lock only to store the result, and stores nothing if
another process was quicker.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.json import decode
from msgspec.structs import replace
from sqlalchemy import Connection

from nextact_models.evaluation.outcomes import Moments, Outcome
from nextact_service.experiments.results import Point, Results, Tally
from nextact_storage import tallies
from nextact_storage.database import Database
from nextact_storage.experiments import Experiment, read_experiments
from nextact_storage.log.events import dialogue_key, tombstone, user_key
from nextact_storage.log.head import read_head
from nextact_storage.log.ledger import Ledger
from nextact_storage.log.reading import read_ledgers
from nextact_storage.tables import json_text
from nextact_storage.tallies import Exposure, Key, Member, Touch

_PAGE = 500
_MOST_POINTS = 99
_GROWTH = 1.04


def catch_up(database: Database, window_hours: float, now: float) -> None:
    """Afterwards, the sums hold all that was logged before the call."""
    with database.read() as connection:
        end = read_head(connection).position
    while step(database, window_hours, now, end):
        pass


def step(database: Database, window_hours: float, now: float, end: int) -> bool:
    """Tallies one page. True if there may be more to do before position `end`."""
    cutoff = now - 3600 * window_hours if window_hours else math.inf
    with database.read() as connection:
        cursor = tallies.read_cursor(connection)
        if cursor is None:
            return False
        aged = tallies.misjudged_by_age(connection, cutoff, _PAGE)
        if cursor.position >= end and not aged:
            return False
        touches = tallies.touches_after(connection, cursor.position, _PAGE)
        position = touches[-1].position if touches else max(cursor.position, end)
        page = _Page(connection, cutoff)
        page.read(touches, aged, position)
        if tallies.read_cursor(connection) != cursor:
            return True  # What was read may be torn, so nothing is worked out from it.
        sums = page.sums(now)
    with database.write() as connection:
        if not tallies.move_cursor(connection, cursor, position):
            return True
        tallies.write_exposures(connection, page.exposures)
        tallies.write_members(connection, page.members)
        for name, tally, history in sums:
            tallies.write_tally(connection, name, tally, history)
    return position < end or len(aged) >= _PAGE


def read_results(connection: Connection, experiment: Experiment) -> tuple[Results, list[Point]]:
    tally, history = _load(connection, experiment.name)
    return Results(experiment, tally, read_head(connection)), history


class _Dealt(NamedTuple):
    exposure: Exposure
    arm: str
    phase: int


class _Page:
    def __init__(self, connection: Connection, cutoff: float) -> None:
        self._connection, self._cutoff = connection, cutoff
        # Read after the events, so that it knows of every phase that they name.
        self._experiments = {each.name: each for each in read_experiments(connection)}
        self._by_phase = {p.id: each for each in self._experiments.values() for p in each.phases}
        self._loaded: dict[str, tuple[Tally, list[Point]]] = {}
        self.exposures: dict[Key, Exposure | None] = {}
        self.members: dict[Key, Member | None] = {}

    def read(self, touches: list[Touch], aged: dict[Key, Exposure], position: int) -> None:
        ids = {touch.dialogue_id for touch in touches if not touch.erasure}
        digests = {tombstone(dialogue_key(each)): each for each in ids}
        touched = {*digests, *(touch.dialogue_id for touch in touches if touch.erasure)}
        before = tallies.read_exposures(self._connection, touched)
        wanted = {digests[digest] for digest, _ in before if digest in digests}
        for touch in touches:
            if touch.routed and touch.routed.phase in self._by_phase:
                if touch.routed.experiment:
                    wanted.add(touch.dialogue_id)
                else:
                    self._tally(self._by_phase[touch.routed.phase].name).outside += 1
        ledgers = read_ledgers(self._connection, wanted, upto=position).values()
        dealt = sorted(
            (each for ledger in ledgers for each in self._dealt(ledger)),
            key=lambda each: each.exposure.began,
        )
        self.exposures = dict.fromkeys(before)
        for key, exposure in aged.items():
            if key not in before:
                before[key] = exposure
                self.exposures[key] = replace(exposure, counted=not exposure.counted)
        self.exposures |= {(e.dialogue, e.experiment): e for e, _, _ in dealt}
        self._swap(before.values(), dealt)

    def sums(self, now: float) -> list[tuple[str, str, str | None]]:
        """The name, tally and history of each experiment that changed. None: the same history."""
        head, changed = read_head(self._connection), []
        for name, (tally, history) in self._loaded.items():
            results = Results(self._experiments[name], tally, head)
            # An erasure or a longer window may have taken dialogues back.
            kept = [each for each in history if each.dialogues <= results.dialogues]
            if results.dialogues > (_GROWTH * kept[-1].dialogues if kept else 0):
                kept = [*kept[:: 1 + (len(kept) >= _MOST_POINTS)], results.point(now)]
            changed.append((name, json_text(tally), None if kept == history else json_text(kept)))
        return changed

    def _dealt(self, ledger: Ledger) -> Iterator[_Dealt]:
        """A dialogue counts from its first routed turn on, for the arm that its unit began in."""
        digest, seen = tombstone(dialogue_key(ledger.id)), set()
        for number, record in enumerate(ledger.records):
            arm, phase = record.decided.experiment, record.decided.phase
            if arm is None or phase not in self._by_phase or arm.name in seen:
                continue
            seen.add(arm.name)
            experiment, entry = self._by_phase[phase], record.entry
            unit = tombstone(user_key(entry.user_id or "")) if experiment.unit == "user" else digest
            fallbacks = sum(each.decided.fallback is not None for each in ledger.records[number:])
            dialogue = replace(ledger.dialogue(), turns=ledger.turns[number:])
            outcome = json_text(Outcome.of(dialogue, experiment.objective, fallbacks))
            counted = entry.time <= self._cutoff
            exposure = Exposure(digest, experiment.name, unit, entry.time, counted, outcome)
            yield _Dealt(exposure, arm.arm, phase)

    def _swap(self, before: Iterable[Exposure], dealt: list[_Dealt]) -> None:
        """Takes the old exposures out of their units and the new ones in, and so for the sums."""
        moves: dict[Key, Outcome] = {}
        for sign, exposures in ((-1, before), (1, filter(None, self.exposures.values()))):
            for each in exposures:
                outcome, key = decode(each.outcome, type=Outcome), (each.unit, each.experiment)
                part = outcome if each.counted else outcome.young()
                moves[key] = moves.get(key, Outcome()).plus(part, sign)
        members = tallies.read_members(self._connection, {unit for unit, _ in moves})
        for exposure, arm, phase in dealt:
            key = (exposure.unit, exposure.experiment)
            members.setdefault(key, Member(*key, arm, phase, "[]"))
        for key, move in moves.items():
            # It is missing only if another process has tallied meanwhile, and then this is dropped.
            if (member := members.get(key)) and any(move):
                was = decode(member.outcome, type=Outcome)
                arms = self._tally(member.experiment).phases.setdefault(member.phase, {})
                moments = arms[member.arm] = arms.get(member.arm) or Moments.of()
                moments.add(was, -1)
                moments.add(outcome := was.plus(move))
                self.members[key] = (
                    replace(member, outcome=json_text(outcome)) if outcome.seen else None
                )

    def _tally(self, name: str) -> Tally:
        if name not in self._loaded:
            self._loaded[name] = _load(self._connection, name)
        return self._loaded[name][0]


def _load(connection: Connection, name: str) -> tuple[Tally, list[Point]]:
    tally, history = tallies.read_tally(connection, name)
    return decode(tally, type=Tally), decode(history, type=list[Point])
