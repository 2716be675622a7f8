"""One policy's online learner, between the log and the processes that serve its weights."""

import time
from contextlib import suppress

import structlog
from sqlalchemy import Connection

from nextact_models.online.learner import Learner
from nextact_models.policy.scorer import CorruptWeights
from nextact_service.versions import load_live, start_learner
from nextact_service.worker.following import Follower
from nextact_storage import online, processes
from nextact_storage.database import Database
from nextact_storage.log.head import Head
from nextact_storage.policies import Policy, read_policies, trained_to

_log = structlog.get_logger()
_PUBLISH_SECONDS = 0.1
_ADVANCE_SECONDS = 1.0
_SAVE_SECONDS = 10.0
_SAVE_EVENTS = 20_000
_WORTH_SKIPPING = 8


class Learning:
    """Lives for one generation of the policy."""

    def __init__(self, database: Database, policy: Policy, worker_id: str) -> None:
        self._database, self.policy, self._worker_id = database, policy, worker_id
        self._learner, position = self._resume()
        self._follower = Follower(position)
        with database.read() as connection:
            progress = online.read_progress(connection).get(policy.name)
        own = progress if progress and progress.generation == policy.generation else None
        self._told = own.position if own else -1
        self._saved = position
        self._unpublished = own is None or own.position > position
        self._unsaved = False
        self._passed: Head | None = None
        self._told_at = self._saved_at = time.monotonic()

    def step(self, head: Head) -> bool:
        """Learns from a page of the log, and tells of it when that is due. True if it is behind."""
        start = self._follower.position
        if self._may_skip_to(head):
            self._follower.skip_to(head.position)
        elif start < head.position:
            with self._database.read() as connection:
                changes = self._follower.read(connection)
            if self._learner.learn(changes):
                self._unpublished = self._unsaved = True
        position, now = self._follower.position, time.monotonic()
        if position >= head.position:
            self._passed = head
        # After a restart, the weights that are being served are ahead until this catches up.
        news = position > self._told or (self._unpublished and position == self._told)
        wait = _PUBLISH_SECONDS if self._unpublished or position == start else _ADVANCE_SECONDS
        if news and now - self._told_at >= wait:
            self._tell(position)
        stale = self._unsaved or position - self._saved > _SAVE_EVENTS
        if stale and now - self._saved_at >= _SAVE_SECONDS:
            self.save()
        return start < position < head.position

    def save(self) -> None:
        """The weights and the position go in one row, so a restart repeats and skips nothing."""
        position = self._follower.position
        if position == self._saved:
            return
        state = self._learner.save()
        with self._database.write() as connection:
            if self._is_current(connection):
                online.save_checkpoint(connection, self.policy, position, state)
                self._saved, self._unsaved = position, False
        self._saved_at = time.monotonic()

    def _may_skip_to(self, head: Head) -> bool:
        """Whether many turns have come and no feedback, while such turns teach nothing."""
        known = self._passed
        if known is None or head.position - self._follower.position < _WORTH_SKIPPING:
            return False
        same = (known.feedback, known.imported_at) == (head.feedback, head.imported_at)
        return same and self._learner.waits_for_feedback

    def _tell(self, position: int) -> None:
        weights = self._learner.publish() if self._unpublished else None
        with self._database.write() as connection:
            if not self._is_current(connection):
                return
            if weights is None:
                online.advance(connection, self.policy, position)
            else:
                online.publish(connection, self.policy, position, weights)
        self._told, self._told_at, self._unpublished = position, time.monotonic(), False

    def _is_current(self, connection: Connection) -> bool:
        """Asked under the write lock, so that a stale worker cannot publish."""
        generation = read_policies(connection)[self.policy.name].generation
        leads = processes.leader(connection) == self._worker_id
        return leads and generation == self.policy.generation

    def _resume(self) -> tuple[Learner, int]:
        policy = self.policy
        with self._database.read() as connection:
            number, scorer, _ = load_live(connection, policy)
            checkpoint = online.read_checkpoint(connection, policy)
            trained = trained_to(connection, policy.name, number)
        if checkpoint and number == policy.live:
            learner = Learner(scorer, policy.objective, policy.filter)
            with suppress(CorruptWeights):
                learner.restore(checkpoint[1])
                return learner, checkpoint[0]
            _log.warning("the saved online weights are corrupt; relearning", policy=policy.name)
        return start_learner(self._database, policy, scorer, trained), policy.learn_from
