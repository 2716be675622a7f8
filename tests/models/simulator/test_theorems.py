"""Theorems 1 and 2 of Serban et al. (2018), on small MDPs whose true values are known."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import rel_entr

from nextact_models.simulator.bottleneck import Simulator

STATES, ABSTRACT, ACTIONS = 12, 3, 2
GROUP = np.arange(STATES) % ABSTRACT
MEMBERS = np.eye(ABSTRACT)[GROUP]


def optimal_q(rewards, transitions, pools, discount):
    offsets = np.arange(0, len(rewards) + 1, len(rewards) // pools.shape[1])
    simulator = Simulator(
        rewards, transitions, offsets, csr_array(pools), np.arange(1), discount, temperature=0.0
    )
    return simulator.q(simulator.solve())


def shares(counts):
    return counts / counts.sum(axis=-1, keepdims=True)


class World:
    """States of one group are alike, but for `blur`. A row is a state with an action."""

    def __init__(self, seed, blur, discount):
        self.rng, self.discount = np.random.default_rng(seed), discount
        rows = (GROUP[:, None] * ACTIONS + np.arange(ACTIONS)).ravel()
        moves = self.rng.dirichlet(np.ones(ABSTRACT), ABSTRACT * ACTIONS)[rows] @ shares(MEMBERS.T)
        self.moves = (1 - blur) * moves + blur * self.rng.dirichlet(np.ones(STATES), len(rows))
        rewards = self.rng.random(ABSTRACT * ACTIONS)[rows]
        self.rewards = (1 - blur) * rewards + blur * self.rng.random(len(rows))
        self.q = optimal_q(self.rewards, self.moves, np.eye(STATES), discount)

    def counts(self, samples):
        """Half a count more in each cell keeps the KL divergence finite."""
        return self.rng.multinomial(samples, self.moves) + 0.5

    def error(self, transitions, pools):
        return np.abs(self.q - optimal_q(self.rewards, transitions, pools, self.discount)).max()

    def factorised(self, counts):
        """P(z′ | s, a) and P(s′ | z′), estimated as in section 3.1."""
        return shares(counts @ MEMBERS), shares(MEMBERS.T * counts.sum(axis=0))

    def theorem_2(self, counts):
        """Any P* between P∞ and P only lengthens the path, so P* = P∞ is the hardest case."""
        values = self.q.reshape(STATES, ACTIONS).max(axis=1)
        least = np.array([values[each == GROUP].min() for each in GROUP])
        estimated, limit = (np.matmul(*self.factorised(each)) for each in (counts, self.moves))
        variance = (np.abs(estimated - limit) @ least).max()
        bias = (np.abs(limit - self.moves) @ least).max()
        structure = 2 * (values - least).max()
        return self.discount / (1 - self.discount) * (structure + variance + bias)


@pytest.mark.parametrize("discount", [0.3, 0.9])
@pytest.mark.parametrize("samples", [5, 5000])
def test_the_error_of_any_model_lies_under_theorem_1(samples, discount):
    for seed in range(10):
        world = World(seed, blur=0.5, discount=discount)
        estimated = shares(world.counts(samples))
        constant = discount * world.rewards.max() / (1 - discount) ** 2
        by_variation = constant * np.abs(world.moves - estimated).sum(axis=1).max()
        by_divergence = constant * np.sqrt(2 * rel_entr(world.moves, estimated).sum(axis=1).max())
        assert 0 < world.error(estimated, np.eye(STATES)) < by_variation <= by_divergence


@pytest.mark.parametrize("discount", [0.3, 0.9])
@pytest.mark.parametrize("blur", [0.0, 0.05, 0.5])
@pytest.mark.parametrize("samples", [5, 5000])
def test_the_error_of_a_bottleneck_simulator_lies_under_theorem_2(samples, blur, discount):
    for seed in range(10):
        world = World(seed, blur, discount)
        counts = world.counts(samples)
        assert 0 < world.error(*world.factorised(counts)) < world.theorem_2(counts)


def test_theorem_2_closes_on_zero_for_an_exact_abstraction_and_ample_data():
    world = World(0, blur=0.0, discount=0.5)
    assert world.theorem_2(world.counts(10**7)) < 0.01 < world.theorem_2(world.counts(100))


def test_the_bottleneck_beats_plain_counting_on_few_samples_of_a_world_that_fits_it():
    errors = []
    for seed in range(30):
        world = World(seed, blur=0.0, discount=0.9)
        counts = world.counts(10)
        factorised = np.matmul(*world.factorised(counts))
        errors.append([np.abs(each - world.moves).sum() for each in (factorised, shares(counts))])
    bottleneck, plain = np.mean(errors, axis=0)
    assert bottleneck < 0.75 * plain


def test_theorem_1_needs_the_main_texts_constant_and_not_the_appendixs():
    """Eq. 23 drops 1 / (1 − γ)². A paying state that the model thinks is left refutes it."""
    rewards, discount, leak = np.array([1.0, 0.0]), 0.9, 0.01
    leaking = np.array([[1 - leak, leak], [0, 1]])
    true, modelled = (
        optimal_q(rewards, each, np.eye(2), discount) for each in (np.eye(2), leaking)
    )
    error, appendix = np.abs(true - modelled).max(), discount * 2 * leak
    assert appendix < 0.4 * appendix / (1 - discount) ** 2 < error < appendix / (1 - discount) ** 2
