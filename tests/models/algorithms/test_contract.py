"""What every algorithm promises, whatever it does inside."""

import json
import random
from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
import pytest
from msgspec import structs

from nextact_models.algorithms.material import completed
from nextact_models.algorithms.registry import ALGORITHMS
from nextact_models.algorithms.training import prepare
from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.dialogue.training import Algorithm, TrainingConfig
from nextact_models.policy.scorer import Scorer

REPLIES = (
    Candidate("Here is a fun fact about owls.", "trivia", 0.5),
    Candidate("Your parcel arrives on Monday.", "orders", 0.5),
    Candidate("Purple monkey dishwasher.", "babble", 0.5),
)
HELPFUL = 1
SAID = ("Where is my parcel?", "I would like the delivery date.")
ASKED = [Situation([Message("user", text)], REPLIES) for text in SAID]


def dialogue(number, rng):
    """Labels, rewards and ratings all agree on the helpful reply."""
    messages, turns = [], []
    for index, text in enumerate(SAID):
        sent = rng.randrange(len(REPLIES))
        messages = [*messages, Message("user", text)]
        turns.append(
            Turn(
                decision_id=f"{number}-{index}",
                situation=Situation(messages, REPLIES),
                sent=sent,
                probability=1 / len(REPLIES),
                labels={sent: 5.0 if sent == HELPFUL else 2.0} if number < 18 else {},
                reward=float(sent == HELPFUL),
                successor=None if index else 1,
            )
        )
        messages = [*messages, Message("assistant", REPLIES[sent].text)]
    rating = 1 + 2 * sum(turn.reward for turn in turns) if number % 2 else None
    return Dialogue(id=str(number), turns=turns, rating=rating, ended=True)


def stripped(dialogues, **blanks):
    return [
        Dialogue(id=each.id, turns=[structs.replace(turn, **blanks) for turn in each.turns])
        for each in dialogues
    ]


RNG = random.Random(0)
FULL = [dialogue(number, RNG) for number in range(48)]
LOGS = {
    "full": FULL,
    "labels alone": stripped(FULL[:18], reward=None),
    "one open turn": [
        Dialogue(id="0", turns=[Turn(decision_id="0", situation=ASKED[0], sent=0, reward=-2.0)])
    ],
}


PREPARED = {}
"""The Supervised policy's weights for each log, before any algorithm has run."""


@cache
def material_of(log):
    material = completed(prepare(LOGS[log], TrainingConfig()))[0]
    PREPARED[log] = material.labels.to_files()[0]
    return material


@cache
def fitted(algorithm, log):
    """The result, and the progress that was reported on the way."""
    work = ALGORITHMS[algorithm](replace(material_of(log), rng=np.random.default_rng(0)))
    progress = []
    while True:
        try:
            progress.append(next(work))
        except StopIteration as finished:
            return finished.value, progress


@pytest.fixture(params=get_args(Algorithm))
def algorithm(request):
    return request.param


def values(scorer):
    return [choice.values for choice in scorer.choose(ASKED, [0.0] * len(ASKED))]


@pytest.mark.parametrize("log", ["full", "labels alone"])
def test_it_sends_the_reply_that_all_feedback_favours(algorithm, log):
    for choice in fitted(algorithm, log)[0].scorer.choose(ASKED, [0.0] * len(ASKED)):
        assert choice.probabilities[HELPFUL] == 1
        assert choice.abstract_state


@pytest.mark.parametrize("log", LOGS)
def test_its_scorer_is_stored_without_users_text_and_comes_back_the_same(algorithm, log):
    scorer, report = fitted(algorithm, log)[0]
    weights, manifest = scorer.to_files()
    pinned = json.dumps([manifest, report], allow_nan=False)
    assert b"parcel" not in weights + pinned.encode()
    assert values(Scorer.from_files(weights, json.loads(pinned)[0])) == values(scorer)


@pytest.mark.parametrize("log", LOGS)
def test_it_chooses_among_replies_that_it_never_saw(algorithm, log):
    strangers = [Candidate("こんにちは"), Candidate(source="tool"), Candidate("No", exclude=True)]
    (choice,) = fitted(algorithm, log)[0].scorer.choose([Situation([], strangers)], [0.2])
    assert np.isfinite(choice.values).all()
    assert sum(choice.probabilities[:2]) == pytest.approx(1)


def test_its_progress_rises_from_zero_to_one(algorithm):
    progress = [0, *fitted(algorithm, "full")[1], 1]
    assert len(progress) > 2
    assert progress == sorted(progress)


def test_it_leaves_the_supervised_policy_as_it_was(algorithm):
    fitted(algorithm, "full")
    assert material_of("full").labels.to_files()[0] == PREPARED["full"]


@pytest.mark.parametrize("name", ["q-learning", "q-function", "reinforce", "reinforce-critic"])
def test_a_tuned_policy_changes_its_last_layers_and_no_other(name):
    before = material_of("full").labels.network.state_dict()
    after = fitted(name, "full")[0].scorer.network.state_dict()
    changed = {key for key in before if not before[key].equal(after[key])}
    assert changed == {"labels", "labels_bias", "theta"}
