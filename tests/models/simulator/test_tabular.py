import numpy as np
import pytest
from scipy.sparse import csr_array

from nextact_models.algorithms.material import completed
from nextact_models.simulator.bottleneck import Simulator
from nextact_models.simulator.stepping import best_actions, step
from nextact_models.simulator.tabular import learn_table


def test_steps_follow_the_transition_model_and_the_pools_and_an_empty_pool_ends():
    pools = csr_array(np.array([[0.25, 0, 0.75], [0, 0, 0], [0, 1, 0]], np.float32))
    moves = np.array([[0.4, 0.1, 0.3]] * 3, np.float32)
    simulator = Simulator(np.zeros(3), moves, np.arange(4), pools, np.arange(1), 0.9)
    reached = step(simulator, np.zeros(40_000, np.int64), np.random.default_rng(0))
    assert np.bincount(reached + 1) / len(reached) == pytest.approx([0.3, 0.1, 0.3, 0.3], abs=0.01)


def test_the_best_action_is_found_in_each_run():
    scores = np.array([1, 3, 2, -5, 0, 7], np.float32)
    assert best_actions(scores, np.array([0, 3, 4, 6])).tolist() == [1, 3, 5]


@pytest.mark.parametrize("seed", range(3))
def test_q_learning_on_rollouts_reaches_the_exact_values_before_costs(seed):
    rng = np.random.default_rng(seed)
    moves = 0.8 * rng.dirichlet(np.ones(4), 12).astype(np.float32)
    rewards, costs = rng.random((2, 12), np.float32)
    pools, offsets = csr_array(np.eye(4)), np.arange(0, 13, 3)
    simulator = Simulator(rewards - costs, moves, offsets, pools, np.arange(4), 0.9, 0.0)
    table = completed(learn_table(simulator, np.arange(12), 13, costs, rng))
    assert table[:12] - costs == pytest.approx(simulator.q(simulator.solve()), abs=0.15)
    assert table[12] == table[:12].min()
