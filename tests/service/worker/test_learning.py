"""The learner between a real database and what a process serves."""

import time

import pytest
from sqlalchemy import update

from nextact_models.dialogue.situation import Candidate, Situation
from nextact_service import feedback, selecting
from nextact_service.experiments.routing import Route
from nextact_service.serving.catalog import Catalog
from nextact_service.status import read_status
from nextact_service.worker import learning
from nextact_service.worker.learning import Learning
from nextact_storage import online, processes
from nextact_storage.log.appending import append
from nextact_storage.log.head import read_head
from nextact_storage.policies import DEFAULT, read_policies
from nextact_storage.tables import checkpoints

SOURCES = ("a", "b")


class Service:
    """The parts of an API process and of a worker, stepped by the test."""

    def __init__(self, database):
        self.database, self.catalog = database, Catalog(database)
        self.catalog.refresh()
        self.lead("worker")
        self.restart()

    def lead(self, worker):
        health = processes.Health()
        with self.database.write() as connection:
            processes.leave(connection, "worker")
            processes.beat(connection, processes.Process(worker, "worker", True, 1e12, 0, health))

    def restart(self):
        with self.database.read() as connection:
            self.learning = Learning(self.database, read_policies(connection)[DEFAULT], "worker")

    def select(self, *names, **fields):
        questions = []
        for name in names:
            offers = [{"source": source} for source in SOURCES]
            request = selecting.SelectRequest(decision_id=name, candidates=offers, **fields)
            ids = selecting.identify(request, 0.0)
            questions.append(selecting.ask(request, ids, self.catalog.find(None), Route()))
        self._append(selecting.decide(questions, time.time()))

    def feedback(self, name, **fields):
        request = feedback.FeedbackRequest(decision_id=name, **fields)
        return self._append([feedback.judge(request, time.time())])[0]

    def learn(self):
        """Catches up, and returns the published weights."""
        with self.database.read() as connection:
            head = read_head(connection)
        while self.learning.step(head):
            pass
        with self.database.read() as connection:
            return online.read_published(connection, self.learning.policy)

    def values(self):
        self.catalog.refresh()
        situation = Situation([], [Candidate(source=source) for source in SOURCES])
        return self.catalog.find(None).policy.choose([situation], [0.0])[0].values

    def talk(self, numbers):
        """Each dialogue has two turns, and its feedback comes after the next one's turns."""
        for number in numbers:
            self.select(f"{number}a", f"{number}b", dialogue_id=number, sent=number % 2)
            self.feedback(f"{number - 1}a", label=1 + number % 5, reward=number % 3)
            self.feedback(f"{number - 1}b", rating=1 + number % 4)

    def _append(self, writes):
        with self.database.write() as connection:
            return append(connection, writes, time.time())


@pytest.fixture
def service(database, monkeypatch):
    monkeypatch.setattr(learning, "_PUBLISH_SECONDS", 0.0)
    monkeypatch.setattr(learning, "_ADVANCE_SECONDS", 0.0)
    return Service(database)


def test_a_killed_worker_reaches_the_weights_of_an_unbroken_run(service):
    service.talk(range(6))
    service.learn()
    service.learning.save()
    service.talk(range(6, 9))
    service.learn()
    unbroken = service.learning

    service.restart()
    service.talk(range(9, 12))
    resumed = service.learn()
    service.learning = unbroken
    with service.database.write() as connection:
        online.publish(connection, unbroken.policy, 0, b"")
    assert service.learn() == resumed


def test_a_corrupt_checkpoint_is_relearned_from_the_log(service):
    service.talk(range(5))
    before = service.learn()
    service.learning.save()
    with service.database.write() as connection:
        connection.execute(update(checkpoints).values(state=b"\xc1 damaged"))
    service.restart()
    assert service.learn() == before


def test_corrupt_online_weights_are_not_served_and_a_problem_is_reported(service):
    service.talk(range(3))
    published, before = service.learn(), service.values()
    with service.database.write() as connection:
        online.publish(connection, service.learning.policy, 0, published[:-5])
    assert service.values() == before
    assert "corrupt" in service.catalog.problems[0]


def test_early_feedback_is_learned_once_when_its_decision_comes(service):
    before = service.values()
    assert service.feedback("d", label=5, feedback_id="f") == "pending"
    service.learn()
    assert service.values() == before
    status = read_status(service.database, time.time())
    assert (status.settled, status.feedback.pending) == (True, 1)

    service.select("d", sent=1)
    assert not read_status(service.database, time.time()).settled
    once = service.learn()
    assert service.values()[1] > service.values()[0]
    assert service.feedback("d", label=1, feedback_id="f") == "duplicate"
    assert service.learn() == once
    status = read_status(service.database, time.time())
    assert (status.settled, status.feedback.pending) == (True, 0)


def test_skipping_turns_without_feedback_loses_nothing(service, monkeypatch):
    service.select("first", dialogue_id="long", sent=0)
    service.learn()
    service.select(*map(str, range(20)), dialogue_id="long", sent=1)
    with monkeypatch.context() as patch:
        patch.setattr(learning.Follower, "read", None)
        service.learn()
    service.feedback("7", label=5)
    service.select(*map(str, range(20, 40)), sent=0)
    service.feedback("19", reward=1.0, end=True)
    service.learn()
    service.select(*map(str, range(40, 60)), sent=0)
    skipping = service.learn()

    with service.database.write() as connection:
        online.publish(connection, service.learning.policy, 0, b"")
    service.restart()
    assert service.learn() == skipping


def test_a_worker_that_lost_the_lead_publishes_nothing(service):
    before = service.learn()
    service.lead("another")
    service.talk(range(3))
    assert service.learn() == before
