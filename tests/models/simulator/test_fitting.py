import numpy as np
import pytest

from nextact_models.algorithms.material import completed
from nextact_models.simulator.descent import folds_of
from nextact_models.simulator.direct import fit_q
from nextact_models.simulator.experience import Experience, Inputs
from nextact_models.simulator.fitting import fit_model
from nextact_models.simulator.rollouts import fit_by_rollouts

DISCOUNT = 0.9
RIGHT = (1, 2, 1, 2)
"""The action that leads on in each room. Action 0 leaves with 0.3, and the other one stays."""
STATES, ACTIONS = Inputs.of_dense(np.eye(4, dtype=np.float32)), np.eye(3, dtype=np.float32)
EVERY_PAIR = STATES, Inputs.of_dense(np.tile(ACTIONS, (4, 1))), np.arange(4).repeat(3)


@pytest.fixture(scope="module")
def corridor():
    """Random play. The reward of 1 comes three steps after the first."""
    rng, steps = np.random.default_rng(0), []
    for episode in range(150):
        room, ended = 0, False
        while not ended:
            action = rng.choice(3, p=(0.2, 0.4, 0.4))
            won = room == 3 and action == RIGHT[3]
            ended = won or action == 0
            steps.append((episode, room, action, ended, won + 0.3 * (action == 0)))
            room += action == RIGHT[room]
    episodes, rooms, actions, ended, rewards = map(np.array, zip(*steps, strict=True))
    count = len(rooms)
    experience = Experience(
        states=STATES[rooms],
        observed=np.ones(4, bool),
        actions=Inputs.of_dense(np.tile(ACTIONS, (count, 1))),
        offsets=3 * np.arange(count + 1),
        costs=np.zeros(3 * count, np.float32),
        taken=3 * np.arange(count) + actions,
        rewards=rewards.astype(np.float32),
        ratings=np.full(count, np.nan, np.float32),
        successors=np.where(ended, -1, np.arange(count) + 1),
        ended=ended,
        episodes=episodes,
    )
    return experience, rooms, folds_of(episodes, rng)


@pytest.fixture(scope="module", params=[True, False], ids=["by worth", "as published"])
def model(request, corridor):
    experience, rooms, folds = corridor
    factors, rng = np.eye(4, dtype=np.float32), np.random.default_rng(0)
    return completed(
        fit_model(experience, rooms, factors, folds, DISCOUNT, rng, by_worth=request.param)
    )


def q_table(network):
    return network.q(network.forecast(*EVERY_PAIR)).mean(axis=0).reshape(4, 3)


def test_the_exact_expectation_finds_the_reward_three_steps_away(model):
    q = q_table(model.policy(model.simulator.solve()))
    assert tuple(q.argmax(axis=1)) == RIGHT
    # Values lean towards the log's returns, which are those of random play.
    shares = q.max(axis=1) / DISCOUNT ** np.arange(3, -1, -1)
    assert 0.75 < shares.min() <= shares.max() < 1.05
    assert q[:, 0] == pytest.approx(0.3, abs=0.05)


def test_rollouts_find_the_same_policy(model):
    network = completed(fit_by_rollouts(model, np.random.default_rng(0), steps=400))
    assert tuple(q_table(network).argmax(axis=1)) == RIGHT


def test_fitted_q_finds_it_without_a_model(corridor):
    experience, _, folds = corridor
    network = completed(fit_q(experience, folds, DISCOUNT, np.random.default_rng(0)))
    assert tuple(q_table(network).argmax(axis=1)) == RIGHT


def test_the_served_network_computes_what_the_trained_one_does(model):
    network = model.policy(model.simulator.solve())
    forecast, frozen = network.forecast(*EVERY_PAIR), network.frozen()
    for served, members in ((frozen, slice(None)), (frozen.alone(1), slice(1, 2))):
        outlook, chances = served(*EVERY_PAIR), network.expect(forecast)[1].numpy()
        q = network.q(forecast)
        assert outlook.rewards + outlook.future == pytest.approx(q[members], abs=1e-4)
        assert outlook.chances.mT == pytest.approx(chances[members], abs=1e-5)


def test_a_state_without_candidates_borrows_actions_taken_in_its_pool(corridor):
    experience, rooms, _ = corridor
    pools = experience.taken % 3
    needy = rooms == 1
    lent = experience.lending(needy, pools, 2, np.random.default_rng(0))
    assert np.array_equal(np.diff(lent.offsets), 3 + 2 * needy)
    assert np.array_equal(lent.actions.dense[lent.taken].argmax(axis=1), pools)
    assert np.array_equal(
        lent.actions.dense[lent.offsets[1:][needy] - 1].argmax(axis=1), pools[needy]
    )
