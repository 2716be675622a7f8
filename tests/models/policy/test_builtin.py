import random
from pathlib import Path

import numpy as np
import pytest

import nextact_models
from benchmarks.replies.everyday import CASES, win_rates
from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.policy.builtin import load_builtin, load_starter
from nextact_models.policy.scorer import CorruptWeights, Scorer


def chances(name, *candidates, said="My parcel never came"):
    situation = Situation([Message("user", said)], candidates)
    return load_builtin(name).choose([situation], [0.0])[0].probabilities


def test_the_starter_prefers_sound_replies_to_every_kind_of_bad_one():
    rates = win_rates(lambda each: load_starter().score([each]).q)
    assert min(rates.values()) >= 0.85, rates


def test_the_starter_asks_for_the_order_number():
    asking = Candidate("What is your order number?", "faq", confidence=0.7)
    assert chances("starter", Candidate("Sorry to hear that!"), asking) == [0, 1]


def test_padding_a_reply_does_not_pay():
    for said, sound, stray in CASES:
        padded = (f"{sound} {sound} {sound}", " ".join([stray, *(each[2] for each in CASES[:4])]))
        assert chances("starter", *map(Candidate, (sound, *padded)), said=said)[0] == 1, said


def test_the_starter_follows_confidences_closely():
    chance, replies = random.Random(0), [each for case in CASES for each in case[1:]]
    shortfalls = []
    for said, *_ in CASES * 10:
        offered = [
            Candidate(each, confidence=chance.random()) for each in chance.sample(replies, 4)
        ]
        confidences = [each.confidence for each in offered]
        shortfalls.append(
            max(confidences) - np.dot(chances("starter", *offered, said=said), confidences)
        )
    assert np.mean(shortfalls) < 0.02
    assert max(shortfalls) < 0.25


def test_the_rules_do_what_their_names_say():
    offered = [Candidate("a", exclude=True), Candidate("b"), Candidate("c", confidence=-3)]
    offered.append(Candidate("d", explore=False))
    assert chances("first", *offered) == [0, 1, 0, 0]
    assert chances("confidence", *offered) == [0, 0, 1, 0]
    assert chances("random", *offered) == [0, 0.5, 0.5, 0]


def test_the_shipped_weights_stay_under_25_megabytes():
    files = list(Path(nextact_models.__file__).parent.glob("*/files/**/*.*"))
    assert 1e6 < sum(each.stat().st_size for each in files) < 25e6


@pytest.mark.parametrize("change", [{"features": ["unknown"]}, {"encoder": "static-0"}])
def test_weights_that_need_what_is_not_here_are_refused(change):
    weights, manifest = load_starter().to_files()
    with pytest.raises(CorruptWeights):
        Scorer.from_files(weights, manifest | change)


def test_weights_that_are_cut_short_or_not_finite_are_refused():
    weights, manifest = load_starter().to_files()
    with pytest.raises(CorruptWeights, match="cannot be read"):
        Scorer.from_files(weights[:-10], manifest)
    network = load_starter().network.grown().requires_grad_(False)
    network.theta[0] = float("nan")
    with pytest.raises(CorruptWeights, match="finite"):
        Scorer.from_files(*Scorer(network.frozen()).to_files())
