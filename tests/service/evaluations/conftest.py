import io
import itertools
import json
import random
import time
from contextlib import closing

import pytest

from nextact_service import jobs
from nextact_service.evaluations import requests as evaluations
from nextact_service.evaluations.work import work as evaluate
from nextact_service.logs.importing import import_dialogues
from nextact_service.settings import Settings
from nextact_service.training import requests as trainings
from nextact_service.training.work import work as train
from nextact_storage import jobs as store
from nextact_storage.database import Database

REPLIES = {"broken": "Plan A it is", "late": "Plan B it is", "other": "Plan C it is"}


class Shop:
    """One question a dialogue. The fitting reply is rewarded nine times in ten, the others once."""

    def __init__(self, database):
        self.database = database
        self._rng, self._ids = random.Random(0), itertools.count()

    def ask(self):
        topic = self._rng.choice(["broken", "late"])
        return topic, f"My order is {topic}", self._rng.sample(list(REPLIES.values()), 3)

    def reward(self, topic, reply, *, flipped=False):
        won = self._rng.random() < (0.9 if reply == REPLIES[topic] else 0.1)
        return 1.0 if won != flipped else -1.0

    def load(self, count, *, flipped=False, **fields):
        lines = []
        for _ in range(count):
            topic, question, candidates = self.ask()
            sent = self._rng.choice(candidates)
            reward = self.reward(topic, sent, flipped=flipped)
            turn = {
                "content": sent,
                "candidates": candidates,
                "probability": 1 / 3,
                "reward": reward,
            }
            messages = [
                {"role": "user", "content": question},
                {"role": "assistant"} | turn | fields,
            ]
            lines.append(json.dumps({"id": f"i{next(self._ids)}", "messages": messages}))
        stream = io.BufferedReader(io.BytesIO("\n".join(lines).encode()))
        assert import_dialogues(self.database, stream).imported == count

    def train(self, **fields):
        request = trainings.TrainingRequest(abstraction="acts", **fields)
        return self._run(trainings.submit, request, train, {})

    def evaluate(self, *policies, **settings):
        request = evaluations.EvaluationRequest(policies=list(policies))
        return self._run(evaluations.submit, request, evaluate, settings)["report"]

    def _run(self, submit, request, work, settings):
        with self.database.write() as connection:
            job = store.claim(connection, submit(connection, request, time.time()), time.time())
        steps = work(self.database, job, Settings(_env_file=None, **settings))
        fractions = [step.fraction for step in jobs.run(self.database, job, steps)]
        assert all(0 <= fraction <= 1 for fraction in fractions)
        ended = jobs.find(self.database, job.kind, job.id)
        assert (ended.status, ended.error) == ("succeeded", None)
        return ended.result


@pytest.fixture
def shop(database):
    return Shop(database)


@pytest.fixture
def sqlite_shop(tmp_path):
    """For tests that train several times, which is too slow to do on both databases."""
    with closing(Database.in_folder(tmp_path)) as database:
        database.migrate()
        yield Shop(database)
