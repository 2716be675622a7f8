"""The policies that this process serves, kept in step with the database."""

import threading
import time
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection

from nextact_models.dialogue.history import PolicyRef
from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.policy.builtin import load_builtin
from nextact_models.policy.protocol import Policy as Chooser
from nextact_models.policy.scorer import CorruptWeights, Scorer
from nextact_service.errors import Conflict
from nextact_service.experiments.routing import Router
from nextact_service.policies import BUILT_IN, check_exists, split
from nextact_service.selecting import Served
from nextact_service.versions import load_live, load_version
from nextact_storage.database import Database
from nextact_storage.log.head import read_head
from nextact_storage.online import read_progress, read_published
from nextact_storage.policies import DEFAULT, STARTER, Policy, read_policies

FROZEN_EXPLORATION = 0.05
"""A policy that learns nothing online explores only enough to keep its log fit for evaluation."""
_MOST_PINNED = 16


class _Loaded(NamedTuple):
    generation: int
    version: int
    trained: Scorer
    problems: list[str]
    online_revision: int | None = None
    learned: Scorer | None = None


class Catalog:
    """`find` never blocks: swaps replace whole dictionaries, and are made on other threads."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._loaded: dict[str, _Loaded] = {}
        self._pinned: dict[str, Served] = {}
        self._built_in = _built_in(encoder=None)
        for served in self._built_in.values():
            _warm_up(served.policy)
        # Until the database has been read, the starter stands in.
        self._live = {DEFAULT: self._built_in["starter"]}
        self.router = Router(database)
        self.revision = -1
        self.read_at = 0.0
        """When the database last answered, by the monotonic clock."""

    @property
    def problems(self) -> list[str]:
        return [problem for loaded in self._loaded.values() for problem in loaded.problems]

    def find(self, reference: str | None) -> Served | None:
        reference = DEFAULT if reference is None else reference
        return (
            self._live.get(reference)
            or self._built_in.get(reference)
            or self._pinned.get(reference)
        )

    def load(self, reference: str | None) -> Served:
        """Like `find`, but goes to the database for what is not here yet."""
        self.refresh()
        if served := self.find(reference):
            return served
        with self._lock, self._database.read() as connection:
            return self._pin(connection, reference or "")

    def refresh(self) -> None:
        """Loads what has changed."""
        with self._lock, self._database.read() as connection:
            revision = read_head(connection).revision
            self.read_at = time.monotonic()
            if revision == self.revision:
                return
            policies, progress = read_policies(connection), read_progress(connection)
            loaded, live = {}, {}
            for name, policy in policies.items():
                own = progress.get(name)
                current = own.revision if own and own.generation == policy.generation else None
                loaded[name] = each = self._load(connection, policy, current)
                cap = _exploration(policy, learns=policy.online)
                live[name] = Served(
                    each.learned or each.trained, PolicyRef(name, each.version), cap
                )
            self._loaded, self._live = loaded, live
            self._built_in = _built_in(policies[DEFAULT].encoder)
            self._pinned = {
                key: each._replace(exploration=_exploration(policies[each.ref.name], learns=False))
                for key, each in self._pinned.items()
            }
            self.router.refresh(connection)
            for reference in self.router.policies:
                with suppress(Conflict):
                    self.find(reference) or self._pin(connection, reference)
            self.revision, self.read_at = revision, time.monotonic()

    def _pin(self, connection: Connection, reference: str) -> Served:
        name, version = split(reference)
        check_exists(connection, name, version)
        if name in BUILT_IN:
            return self._built_in[name]
        policy = read_policies(connection)[name]
        version = policy.live if version is None else version
        try:
            scorer = load_version(connection, name, version)
        except CorruptWeights as error:
            raise Conflict(f"policy: {reference} is corrupt: {error}") from error
        served = Served(scorer, PolicyRef(name, version), _exploration(policy, learns=False))
        recent = {*list(self._pinned)[1 - _MOST_PINNED :], *self.router.policies}
        kept = {key: each for key, each in self._pinned.items() if key in recent}
        self._pinned = kept | {f"{name}@{version}": served}
        return served

    def _load(self, connection: Connection, policy: Policy, online_revision: int | None) -> _Loaded:
        loaded = self._loaded.get(policy.name)
        if loaded is None or loaded.generation != policy.generation:
            loaded = _Loaded(policy.generation, *load_live(connection, policy))
            _warm_up(loaded.trained)
        if online_revision == loaded.online_revision:
            return loaded
        published = read_published(connection, policy)
        unreadable = f"the online weights of {policy.name} are corrupt, so are not served"
        problems = [problem for problem in loaded.problems if problem != unreadable]
        try:
            learned = loaded.trained.with_online(published) if published else None
        except CorruptWeights:
            learned, problems = loaded.learned, [*problems, unreadable]
        return loaded._replace(online_revision=online_revision, learned=learned, problems=problems)


def _built_in(encoder: str | None) -> dict[str, Served]:
    return {
        name: Served(load_builtin(name, encoder), PolicyRef(name, STARTER), FROZEN_EXPLORATION)
        for name in BUILT_IN
    }


def _warm_up(policy: Chooser | None) -> None:
    """A first call loads compiled code, which no select should wait for."""
    candidates = [Candidate("Hi."), Candidate("Yes", "faq", confidence=0.5)]
    situation = Situation([Message("user", "Hello?")], candidates, {"plan": "free"})
    with suppress(Exception):  # A policy that fails here fails in a select too, which says so.
        if policy:
            policy.choose([situation], [1.0])


def _exploration(policy: Policy, *, learns: bool) -> float:
    return policy.max_exploration if learns else min(policy.max_exploration, FROZEN_EXPLORATION)
