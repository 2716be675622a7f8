"""The outcome network as a plain Q network, which has one abstract state that is worth Q."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from nextact_models.simulator.bottleneck import TEMPERATURE
from nextact_models.simulator.descent import Descent
from nextact_models.simulator.experience import Experience
from nextact_models.simulator.fitting import steps_for, unit_of
from nextact_models.simulator.frozen import ENDING
from nextact_models.simulator.network import OutcomeNetwork
from nextact_models.simulator.worth import state_values
from nextact_models.text.arrays import Ints

_ROUNDS = 8
_ONE_STATE = np.ones((1, 1), np.float32)
_NEVER = -30.0


def plain_network(model: OutcomeNetwork, rng: np.random.Generator) -> OutcomeNetwork:
    """An untrained Q network on the first layers of a model."""
    widths = len(model.states), len(model.actions)
    network = OutcomeNetwork.new(*widths, _ONE_STATE, int(rng.integers(2**32)))
    network.head_bias[..., ENDING] = _NEVER
    shared = ("states", "states_bias", "actions", "unit")
    return replace(network, **{name: getattr(model, name) for name in shared})


def fit_q(
    experience: Experience,
    folds: Ints,
    discount: float,
    rng: np.random.Generator,
    temperature: float = TEMPERATURE,
) -> Generator[float, None, OutcomeNetwork]:
    """The first targets are the logged returns. Yields the fraction done."""
    descent = Descent(experience, np.zeros(len(experience), np.int64), _ONE_STATE, folds, rng)
    descent.network.head_bias[..., ENDING] = _NEVER
    successors, targets = experience.successors, experience.returns(discount)
    descent.network.unit.fill_(unit_of(targets))
    for done in range(_ROUNDS):
        if done:
            values = state_values(experience, descent.network, temperature)
            future = np.where(successors >= 0, values[successors], np.nan)
            future = np.where(experience.ended, 0, discount * future)
            targets = experience.earned + future.astype(np.float32)
        before_cost = (targets + experience.costs[experience.taken]).astype(np.float32)
        work = descent.run(steps_for(experience) // _ROUNDS, before_cost)
        yield from ((done + fraction) / _ROUNDS for fraction in work)
    return descent.network
