"""Training in the simulator as published: Q-learning on sampled rollouts.

    Q(s, a) ← R(s, a) + γ soft max_a′ Q(s′, a′),    z′ ~ P(z′ | s, a),  s′ ~ the pool of z′

(Serban et al., 2018, section 3.) Many episodes run side by side, which batches the steps and does
the work of a replay memory. The first layers are the model's, and stay frozen.
"""

from collections.abc import Generator, Iterator

import numpy as np
import torch

from nextact_models.simulator.adam import Adam
from nextact_models.simulator.bottleneck import soft_maximum
from nextact_models.simulator.direct import plain_network
from nextact_models.simulator.fitting import Model
from nextact_models.simulator.network import OutcomeNetwork
from nextact_models.simulator.stepping import best_actions, step
from nextact_models.text.arrays import Ints, owners_of, select_runs

STEPS = 600

_EPISODES = 128
_EPSILON = 0.3
_RATE = 0.01
_LONGEST = 20
_STEPS_PER_YIELD = 25


def fit_by_rollouts(
    model: Model, rng: np.random.Generator, steps: int = STEPS
) -> Generator[float, None, OutcomeNetwork]:
    """A plain Q network. Yields the fraction done."""
    network = plain_network(model.descent.network, rng)
    trained = [network.mixing, network.mixing_bias, network.head, network.worth_bias]
    for tensor in trained:
        tensor.requires_grad_()
    optimiser = Adam(trained)
    for done, loss in enumerate(_losses(model, network, steps, rng)):
        torch.autograd.backward(loss)
        optimiser.step(_RATE * min(1, 2 * (1 - done / steps)))
        if done % _STEPS_PER_YIELD == 0:
            yield done / steps
    for tensor in trained:
        tensor.requires_grad_(False)
    return network


def _losses(
    model: Model, network: OutcomeNetwork, steps: int, rng: np.random.Generator
) -> Iterator[torch.Tensor]:
    """The squared temporal difference of each step of all the episodes."""
    simulator, offers, experience = model.simulator, model.offers, model.descent.experience
    states = network.embed_states(experience.states[offers.states])
    actions = network.embed_actions(experience.actions[offers.rows])
    owners, costs = owners_of(simulator.offsets), experience.costs[offers.rows]

    def q(rows: Ints) -> torch.Tensor:
        worths = network.combine(states[owners[rows]], actions[rows]).worths[..., 0]
        return worths - torch.from_numpy(costs[rows])

    following, taken = np.full(_EPISODES, -1), np.empty(0, np.int64)
    for _ in range(steps + 1):
        over = following < 0
        now = np.where(over, rng.choice(simulator.starts, _EPISODES), following)
        rows, offsets = select_runs(simulator.offsets, now)
        with torch.no_grad():
            values = q(rows).mean(0).numpy()
        if len(taken):
            future = np.where(over, 0, soft_maximum(values, offsets, simulator.temperature))
            targets = simulator.rewards[taken] + simulator.discount * future
            yield (q(taken) - torch.from_numpy(targets)).square().mean()
        chance = offsets[:-1] + rng.integers(np.diff(offsets))
        exploring = rng.random(_EPISODES) < _EPSILON
        taken = rows[np.where(exploring, chance, best_actions(values, offsets))]
        # A simulated user who never leaves must not keep an episode for ever, and what lies
        # behind several unlikely steps must be seen too.
        fresh = rng.random(_EPISODES) < 1 / _LONGEST
        taken[fresh] = rng.integers(len(owners), size=fresh.sum())
        following = step(simulator, taken, rng)
