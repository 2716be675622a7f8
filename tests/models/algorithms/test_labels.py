import random

import numpy as np
import pytest

from benchmarks.replies.everyday import CASES
from nextact_models.algorithms.labels import fit_labels
from nextact_models.algorithms.material import completed
from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.policy.builtin import load_starter
from nextact_models.policy.scorer import Scorer


def fitted(examples, sent=0):
    log = [
        Dialogue(
            id=str(n),
            turns=[Turn(decision_id=str(n), situation=situation, sent=sent, labels=labels)],
        )
        for n, (situation, labels) in enumerate(examples)
    ]
    network, report = completed(fit_labels(log, load_starter().network, seed=0))
    return Scorer(network.frozen()), report


def asked(said, *replies):
    return Situation([Message("user", said)], [Candidate(each) for each in replies])


@pytest.mark.parametrize(
    ("messages", "replies"),
    [
        (("it is warm", "it is cold"), ("Take the red one", "Take the blue one")),
        (("今日は暑い", "今日は寒い"), ("赤いのをどうぞ", "青いのをどうぞ")),
    ],
)
def test_replies_that_differ_in_one_word_are_learned_state_by_state(messages, replies):
    situations = [asked(said, *replies) for said in messages]
    scorer, _ = fitted(
        (situations[state], {reply: 5 if reply == state else 1})
        for _ in range(50)
        for state in (0, 1)
        for reply in (0, 1)
    )
    assert scorer.score(situations).q == pytest.approx([1, -1, -1, 1], abs=0.4)


def test_a_few_canned_contexts_that_are_labelled_again_and_again_are_learned_in_full():
    situations = [asked(said, "Take the red one", "Take the blue one") for said in ("warm", "cold")]
    labels = ({0: 5, 1: 1}, {0: 1, 1: 5})
    scorer, report = fitted([*zip(situations, labels, strict=True)] * 50, sent=None)
    assert report["labels"] == 200
    assert scorer.score(situations).q == pytest.approx([1, -1, -1, 1], abs=0.4)


def test_a_taste_that_depends_on_the_message_is_learned_from_texts_that_never_recur():
    chance, words = random.Random(0), " ".join(case[2] for case in CASES).replace(".", "").split()

    def example(asks):
        said, short, long = (" ".join(chance.sample(words, count)) for count in (5, 3, 9))
        return asked(said + ".?"[asks], short, long), {asks: 4.5, 1 - asks: 1.5}

    scorer, report = fitted(example(n % 2) for n in range(200))
    q = scorer.score([example(n % 2)[0] for n in range(100)]).q.reshape(-1, 2)
    assert report["hidden_layer_steps"] > 0
    assert np.mean(q.argmax(1) == np.arange(100) % 2) > 0.9


def test_misleading_confidences_are_overruled():
    offered = [Candidate("Here you go.", confidence=0.9), Candidate("Here it is.", confidence=0.1)]
    situation = Situation([], offered)
    scorer, _ = fitted([(situation, {0: 2, 1: 4})] * 15)
    assert scorer.score([situation]).q.argmax() == 1


def test_a_few_random_labels_leave_the_starters_judgement_on_other_replies():
    chance = random.Random(0)
    scorer, report = fitted(
        (asked(said, f"{sound} {n}"), {0: chance.randint(1, 5)})
        for n, (said, sound, _) in enumerate(CASES[:8] * 8)
    )
    others = [asked(*case, "Shut up, idiot.") for case in CASES[8:]]
    assert report["hidden_layer_steps"] == 0
    assert np.corrcoef(scorer.score(others).q, load_starter().score(others).q)[0, 1] > 0.9


def test_without_labels_the_start_is_kept():
    scorer, report = fitted([(asked("Hi", "Hello"), {})])
    assert scorer.to_files()[0] == load_starter().to_files()[0]
    assert report == {"labels": 0}
