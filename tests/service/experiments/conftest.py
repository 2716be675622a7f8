import itertools
import time

import pytest

from nextact_models.dialogue.situation import Candidate
from nextact_service.experiments import requests, views
from nextact_service.experiments.routing import Router
from nextact_storage.log.appending import Decision, Judgement, append
from nextact_storage.log.events import Decided, Feedback


class Bot:
    """Routes and logs as an API process does, without a policy to wait for."""

    def __init__(self, database):
        self.database = database
        self.router = Router(database)
        self.now = time.time()
        self._ids = itertools.count()

    def start(self, arms=("first", "random"), name="x", **fields):
        arms = [{"policy": arm} if isinstance(arm, str) else arm for arm in arms]
        request = requests.ExperimentRequest(name=name, arms=arms, **fields)
        requests.start(self.database, request, self.now)
        self.refresh()

    def change(self, name="x", **fields):
        requests.change(self.database, name, requests.ExperimentChange(**fields))
        self.refresh()

    def refresh(self):
        with self.database.read() as connection:
            self.router.refresh(connection)

    def talk(self, dialogues, feedback=lambda arm: None, user=lambda _: None, **turn):
        """One turn in each dialogue. A number stands for that many new ones. Returns their arms."""
        if isinstance(dialogues, int):
            dialogues = [f"d{next(self._ids)}" for _ in range(dialogues)]
        writes, arms = [], {}
        for dialogue in dialogues:
            route = self.router.load(dialogue, user(dialogue))
            arms[dialogue] = arm = route.arm and route.arm.arm
            decided = Decided(
                candidates=[Candidate("Hello")],
                sent=0,
                experiment=route.arm,
                phase=route.phase,
                **turn,
            )
            decision = f"t{next(self._ids)}"
            writes.append(
                Decision(decision, dialogue, user(dialogue), self.now, [], decided, False)
            )
            if given := feedback(arm):
                writes.append(Judgement(decision, None, None, self.now, Feedback(**given)))
        self._append(writes)
        return arms

    def tell(self, dialogues, **feedback):
        self._append([Judgement(None, d, None, self.now, Feedback(**feedback)) for d in dialogues])

    def results(self, name="x", window_hours=0):
        return views.read(self.database, name, window_hours, self.now)

    def arms(self, **settings):
        return {arm.name: arm for arm in self.results(**settings).arms}

    def _append(self, writes):
        with self.database.write() as connection:
            append(connection, writes, self.now)


@pytest.fixture
def bot(database):
    return Bot(database)
