import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.policy.builtin import load_starter
from nextact_models.policy.exploration import FLOOR, normal_draws, spread

A, B, C = (Candidate(text) for text in "abc")

offers = st.lists(
    st.builds(
        Candidate,
        text=st.sampled_from([None, " ", "Yes.", "No.", "Tell me more?"]),
        source=st.sampled_from([None, "faq", "model"]),
        exclude=st.sampled_from([False, False, False, True]),
        explore=st.sampled_from([True, True, False]),
    ),
    min_size=1,
    max_size=7,
).filter(lambda candidates: any(each.eligible for each in candidates))


def samples(values, deviation=1.0):
    draws = deviation * normal_draws()[: len(values)]
    return np.hstack((draws, -draws)) + np.array(values, np.float32)[:, None]


@pytest.mark.parametrize("gap", [0.3, 1.0, 2.0])
def test_a_chance_is_the_chance_of_being_best(gap):
    chances = spread([A, B], [gap, 0.0], 1.0, samples([gap, 0.0]))
    assert chances[0] == pytest.approx(norm.cdf(gap / 2**0.5), abs=0.03)


def test_a_hopeless_candidate_keeps_its_share_of_the_floor():
    chances = spread([A, B], [99.0, 0.0], 1.0, samples([99.0, 0.0]))
    assert chances == pytest.approx([1 - FLOOR / 2, FLOOR / 2])


@pytest.mark.parametrize("drawn", [None, samples([0.0] * 4)])
def test_ties_split_evenly_and_duplicates_share(drawn):
    assert spread([A, B, A, C], [0.0] * 4, 1.0, drawn) == pytest.approx([1 / 6, 1 / 3] * 2)


def test_what_must_not_be_explored_is_chosen_only_when_it_scores_best():
    refund = Candidate("refund", explore=False)
    assert spread([A, refund], [0.1, 0.0], 1.0, samples([0.1, 0.0])) == pytest.approx([1.0, 0.0])
    assert spread([A, refund], [0.0, 0.1], 1.0, samples([0.0, 0.1]))[1] > 0.5


@settings(max_examples=100)
@given(offers, st.sampled_from([0.0, 0.002, 0.05, 1.0]), st.randoms(use_true_random=False))
def test_a_policy_keeps_to_its_cap_whatever_the_order(candidates, cap, chance):
    order = chance.sample(range(len(candidates)), len(candidates))
    said = [Message("user", "Is it ready?")]
    situations = [Situation(said, candidates), Situation(said, [candidates[at] for at in order])]
    choice, shuffled = load_starter().choose(situations, [cap, cap])
    chances, values = np.array(choice.probabilities), np.array(choice.values)
    eligible = np.array([each.eligible for each in candidates])
    worse = values < values[eligible].max() - 1e-4

    assert chances.sum() == pytest.approx(1.0)
    assert not chances[~eligible].any()
    assert chances[worse].sum() <= cap + 1e-12
    explorable = eligible & [each.explore for each in candidates]
    assert not chances[worse & ~explorable].any()
    assert not cap or chances[explorable].all()
    assert shuffled.probabilities == pytest.approx(chances[order])


def test_within_a_latitude_each_reply_gets_its_even_share_shrunk_by_its_gap():
    values = [99.0, 0.0, -99.0]
    chances = spread([A, B, C], values, 1.0, samples(values), hopes=[3.0, 2.0, 0.0])
    assert chances[1:] == pytest.approx([1 / 6, 1 / 12], abs=0.004)
    assert sum(chances) == pytest.approx(1.0)
    assert spread([A, B, C], values, 0.1, samples(values), [3.0, 2.0, 0.0])[0] == pytest.approx(0.9)
    assert spread([A, B, C], values, 0.0, samples(values), [3.0, 2.0, 0.0]) == [1.0, 0.0, 0.0]
