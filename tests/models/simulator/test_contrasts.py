import numpy as np
import pytest
from scipy.sparse import csc_array

from nextact_models.simulator.contrasts import find_contrasts
from nextact_models.simulator.experience import Experience, Inputs
from nextact_models.text.arrays import Bags

ANSWERS, OFFERS = 9, 3


def one_hot(columns, width):
    count = len(columns)
    bags = Bags(columns, np.ones(count, np.float32), np.arange(count + 1), width)
    return Inputs(bags, np.zeros((count, 0), np.float32))


def table(tries, episodes=None):
    """Each offer is made so many times after each answer of one family."""
    answers, offers = np.divmod(np.arange(ANSWERS * OFFERS).repeat(tries), OFFERS)
    rows, nothing = np.arange(len(answers)), np.zeros(len(answers), np.float32)
    experience = Experience(
        states=one_hot(answers, ANSWERS),
        observed=np.ones(ANSWERS, bool),
        actions=one_hot(offers, OFFERS),
        offsets=np.arange(len(rows) + 1),
        costs=nothing,
        taken=rows,
        rewards=nothing,
        ratings=nothing,
        successors=np.full(len(rows), -1),
        ended=np.ones(len(rows), bool),
        episodes=rows if episodes is None else episodes(answers),
        families=(csc_array(np.ones((ANSWERS, 1))), csc_array((OFFERS, 0))),
    )
    return experience, answers, offers


def likeness(experience, outcomes):
    contrasts = find_contrasts(experience, outcomes[:, None].astype(np.float32))
    return contrasts @ contrasts.T


def test_a_few_tries_show_which_answers_call_for_the_same_offer():
    experience, answers, offers = table(tries=4)
    alike = likeness(experience, answers // 3 == offers)
    classes = np.arange(ANSWERS) // 3
    assert np.array_equal(alike > 0, classes[:, None] == classes)
    assert alike.diagonal().min() > 0.1


@pytest.mark.parametrize("seed", range(5))
def test_luck_shows_next_to_nothing(seed):
    experience, answers, _ = table(tries=4)
    lucky = np.random.default_rng(seed).random(len(answers)) < 1 / 3
    assert likeness(experience, lucky).diagonal().mean() < 0.02


def test_one_dialogue_is_one_witness_however_often_it_repeats_an_offer():
    experience, answers, offers = table(tries=20, episodes=lambda answers: answers)
    assert likeness(experience, answers // 3 == offers).max() < 0.02


def test_an_unknown_outcome_is_not_a_failure():
    experience, answers, _ = table(tries=8)
    assert likeness(experience, np.where(answers < 3, np.nan, 1.0)).max() < 1e-6
