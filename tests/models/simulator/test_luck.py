import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from nextact_models.simulator.experience import Experience, Inputs
from nextact_models.simulator.luck import smoothed


def smooth(observations, rewards, seen=None):
    """Of one-turn dialogues that all took the same action."""
    count = len(rewards)
    rows = np.arange(count)
    experience = Experience(
        states=Inputs.of_dense(observations.astype(np.float32)),
        observed=np.ones(observations.shape[1], bool),
        actions=Inputs.of_dense(np.ones((count, 1), np.float32)),
        offsets=np.arange(count + 1),
        costs=np.zeros(count, np.float32),
        taken=rows,
        rewards=rewards.astype(np.float32),
        ratings=np.full(count, np.nan, np.float32),
        successors=np.full(count, -1),
        ended=np.ones(count, bool),
        episodes=rows,
    )
    seen = torch.tensor(np.ones((1, count)) if seen is None else seen).float()
    shares = torch.from_numpy(experience.rewards)
    return smoothed(experience, rows, shares, seen, np.random.default_rng(0)).numpy()


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_luck_is_evened_out_and_sure_rewards_stay(rng):
    observations = rng.random((300, 12)) < 0.5
    blind = observations[:, 0]
    chances = np.where(blind, 0.4, observations[:, 1])
    (expected,) = smooth(observations, rng.random(300) < chances)
    assert np.abs(expected - chances)[blind].mean() < 0.15
    assert np.abs(expected - chances)[~blind].mean() < 0.05


def test_rewards_that_nothing_explains_are_left_for_the_network(rng):
    rewards = rng.random(300) < 0.1
    (expected,) = smooth(rng.random((300, 12)) < 0.5, rewards)
    assert expected[rewards].min() > 0.8


def test_a_change_of_habits_is_not_taken_for_luck(rng):
    observations = rng.random((300, 4)) < 0.5
    rewards = observations[:, 0] | observations[:, 1] & (np.arange(300) >= 150)
    (expected,) = smooth(observations, rewards)
    assert np.abs(expected - rewards)[-100:].max() < 0.2


def test_a_member_learns_nothing_from_what_it_is_kept_from():
    observations = np.eye(4)[np.arange(150) % 4]
    hidden = observations[:, 2] == 1
    rewards = observations[:, 1] / 2 + hidden
    everything, kept = smooth(observations, rewards, np.stack((np.ones(150), ~hidden)))
    assert everything[hidden].min() > 0.95
    assert kept[hidden].max() < 0.65


@settings(max_examples=15)
@given(
    count=st.integers(1, 80),
    scale=st.sampled_from([0.0, 1e-6, 1.0, 1e6]),
    rate=st.sampled_from([0.0, 0.03, 0.5]),
    shown=st.sampled_from([0.0, 0.9]),
)
def test_smoothed_rewards_stay_between_the_least_and_the_most(count, scale, rate, shown):
    rng = np.random.default_rng(count)
    rewards = 1.0 * (rng.random(count) < rate)
    seen = rng.random((3, count)) < [[1.0], [0.9], [shown]]
    expected = smooth(scale * rng.standard_normal((count, 3)), rewards, seen)
    assert expected.shape == seen.shape
    assert rewards.min() - 1e-5 <= expected.min() <= expected.max() <= rewards.max() + 1e-5
