"""Watches what live versions bring in, and rolls back one that false feedback has misled."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate

import structlog
from sqlalchemy import Connection

from nextact_models.dialogue.history import Dialogue, PolicyRef
from nextact_models.evaluation.hindsight import FEWEST, Hindsight, has_fallen, is_judgeable
from nextact_models.policy.scorer import CorruptWeights, Scorer
from nextact_service.policies import BY_HAND
from nextact_service.versions import load_version
from nextact_storage import policies as store
from nextact_storage.database import Database
from nextact_storage.log.ages import newest_closed
from nextact_storage.log.head import Head
from nextact_storage.log.ledger import Ledger
from nextact_storage.log.reading import read_ledgers
from nextact_storage.policies import STARTER, Policy, Promotion

_log = structlog.get_logger()
_DIALOGUES, _TURNS = 100, 500
_VERSIONS = 8
_REST = 30
"""It rests this many times as long as a look took, since it shares the online learner's thread."""
_AUTOMATIC = "rolled back automatically"


def is_wary(connection: Connection, policy: Policy, head: Head) -> bool:
    """After an automatic rollback the log is suspect, until most of it is newer than that."""
    outgrown = head.position > 2 * policy.learn_from
    return not outgrown and _why_live(connection, policy.name).startswith(_AUTOMATIC)


class Probation:
    def __init__(self, database: Database, window_hours: float) -> None:
        self._database, self._window = database, 3600 * window_hours
        self._position = 0
        self._due = 0.0

    def step(self, head: Head, now: float) -> None:
        # With a window, dialogues come of age even while nothing is logged.
        if (
            now < self._due
            or not head.outcomes
            or (head.position == self._position and not self._window)
        ):
            return
        self._position, started = head.position, time.thread_time()
        with self._database.read() as connection:
            policies = store.read_policies(connection).values()
        for policy in policies:
            if policy.promote == "auto" and policy.earlier and policy.live != STARTER:
                with suppress(CorruptWeights):  # Serving has its own answer to that.
                    self._review(policy, head, now)
        self._due = now + max(_REST * (time.thread_time() - started), 0.25)

    def _review(self, policy: Policy, head: Head, now: float) -> None:
        name, silent_by = policy.name, now - self._window if self._window else math.inf
        with self._database.read() as connection:
            served = PolicyRef(name, policy.live)
            ledgers = [
                each
                for each in _newest(connection, policy.learn_from, head.position, silent_by)
                if all(r.decided.policy == served and not r.decided.shadow for r in each.records)
            ]
            # What a person has put live, only a person takes back.
            if len(ledgers) < FEWEST or policy.held or _why_live(connection, name) == BY_HAND:
                return
            live = load_version(connection, name, policy.live)
            turns = accumulate(len(each.turns) for each in ledgers)
            ledgers = ledgers[: max(sum(count <= _TURNS for count in turns), FEWEST)]
            dialogues = [each.dialogue() for each in ledgers]
            if (
                live.yardstick.labels_only
                or not (seen := Hindsight.of(live, dialogues)).overpromised
            ):
                return
            better = _better(connection, policy, live, seen, dialogues)
        if better is not None:
            reason = (
                f"{_AUTOMATIC} from version {policy.live}: its last {len(dialogues)} dialogues "
                f"each brought {seen.error.once()} less than it expected"
            )
            self._roll_back(policy, better, ledgers[-1].records[0].entry.position - 1, reason, now)

    def _roll_back(self, seen: Policy, version: int, since: int, reason: str, now: float) -> None:
        with self._database.write() as connection:
            policy = store.read_policies(connection)[seen.name]
            if policy.generation != seen.generation:
                return
            while policy.earlier.pop() != version:
                pass
            # The online learner starts again from the dialogues that told the truth.
            policy.live, policy.learn_from = version, since
            policy.generation += 1
            store.add_promotion(
                connection, policy.name, Promotion(version, "rolled back", reason, now)
            )
            store.save_policy(connection, policy)
        _log.warning(reason, policy=policy.name, version=version)


def _newest(connection: Connection, after: int, upto: int, silent_by: float) -> list[Ledger]:
    ids = newest_closed(connection, after, upto, silent_by, _DIALOGUES)
    ledgers = read_ledgers(connection, ids)
    found = [ledgers[each] for each in ids if each in ledgers]
    return [each for each in found if each.turns and is_judgeable(each.dialogue())]


def _why_live(connection: Connection, name: str) -> str:
    changes = reversed(store.read_promotions(connection, name))
    return next((each.reason for each in changes if each.action != "refused"), "")


def _better(
    connection: Connection,
    policy: Policy,
    live: Scorer,
    seen: Hindsight,
    dialogues: Sequence[Dialogue],
) -> int | None:
    """The latest earlier version that the dialogues bear out."""
    knew_outcomes = False
    for number in policy.earlier[::-1][:_VERSIONS]:
        version = load_version(connection, policy.name, number)
        if not version.yardstick.labels_only:
            knew_outcomes = True
            if Hindsight.of(version, dialogues).vindicates(seen):
                return number
    if knew_outcomes:
        return None
    # No earlier version made any forecast, so the log that this one learned from is the measure.
    trained_to = store.trained_to(connection, policy.name, policy.live)
    logged = [each.dialogue() for each in _newest(connection, 0, trained_to, math.inf)]
    return policy.earlier[-1] if has_fallen(live, dialogues, logged) else None
