"""What the next state is worth, beyond what its abstract state says.

An abstraction forgets: "that didn't help" is worth little on the ninth turn and much on the second.
So V(z′ | s, a) is regressed on real transitions, and the simulator's pools are cut by that worth.
With the network's features held still, each Bellman sweep is one least-squares projection:

    V(s′) ← soft max_a′ [R(s′, a′) + γ Σ_z P(z | s′, a′) V(z | s′, a′)]

The expectation over z is exact, so chance in what the user said next adds no noise.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nextact_models.simulator.bottleneck import soft_maximum
from nextact_models.simulator.descent import Descent
from nextact_models.simulator.experience import Experience
from nextact_models.simulator.frozen import MEMBERS, WIDTH
from nextact_models.simulator.network import Forecast, OutcomeNetwork
from nextact_models.text.arrays import Floats, Ints, owners_of, select_runs

_SWEEPS = 20
_RIDGE = 3.0
_REAL_SHARE = 0.05
_MOST_TRANSITIONS = 12_000
_MOST_ACTIONS = 80_000
_CHUNK_ACTIONS = 8192
_KEPT = np.r_[:WIDTH, 3 * WIDTH : 4 * WIDTH]
"""Of φ, the sweeps use the state and the last layer."""


class Offers(NamedTuple):
    """Some states, with every action that they offered."""

    states: Ints
    rows: Ints
    offsets: Ints

    @classmethod
    def of(cls, experience: Experience, states: Ints) -> Offers:
        return cls(states, *select_runs(experience.offsets, states))

    def forecasts(self, experience: Experience, network: OutcomeNetwork) -> Iterator[Forecast]:
        """In order, a few thousand actions at a time."""
        for states in np.array_split(self.states, 1 + len(self.rows) // _CHUNK_ACTIONS):
            rows, offsets = select_runs(experience.offsets, states)
            inputs = experience.states[states], experience.actions[rows]
            yield network.forecast(*inputs, owners_of(offsets))

    def q(self, experience: Experience, network: OutcomeNetwork) -> Floats:
        """Each member's Q of each action, net of its cost."""
        parts = [network.q(forecast) for forecast in self.forecasts(experience, network)]
        q: Floats = np.concatenate(parts, axis=1) - experience.costs[self.rows]
        return q


def sample_states(experience: Experience, among: Ints, rng: np.random.Generator) -> Ints:
    """As many of these states as can be planned on in a moment, in order."""
    most = min(_MOST_TRANSITIONS, _MOST_ACTIONS * len(experience) // len(experience.costs) + 1)
    return np.sort(rng.permutation(among)[:most])


def state_values(experience: Experience, network: OutcomeNetwork, temperature: float) -> Floats:
    offers = Offers.of(experience, np.arange(len(experience)))
    return soft_maximum(offers.q(experience, network).mean(axis=0), offers.offsets, temperature)


def grounded(values: Floats, returns: Floats) -> Floats:
    """Mixed with the logged returns, where those are known, which checks wishful planning."""
    mixed: Floats = values + _REAL_SHARE * np.nan_to_num(returns - values)
    return mixed


def sweep(
    descent: Descent, bounds: tuple[float, float], temperature: float, rng: np.random.Generator
) -> None:
    """Moves the network's worths to the fixed point of its present features."""
    experience, network = descent.experience, descent.network
    sources = sample_states(experience, experience.continued, rng)
    offers = Offers.of(experience, experience.successors[sources])
    rewards, regressors = [], []
    for forecast in offers.forecasts(experience, network):
        reward, chances = network.expect(forecast)
        rewards.append(reward.mean(0))
        regressors.append(_regressors(forecast, chances, network.unit).transpose(0, 1).flatten(1))
    reward = torch.cat(rewards) - torch.from_numpy(experience.costs[offers.rows])
    expected = torch.cat(regressors).mul_(network.discount / MEMBERS)

    happened = torch.eye(network.factors.shape[1])[descent.events[sources]].expand(MEMBERS, -1, -1)
    seen = _regressors(descent.forecast_taken(sources), happened, network.unit).double()
    weighted = (seen * descent.seen[:, sources, None]).mT
    penalty = _RIDGE * torch.eye(seen.shape[2])
    projection = torch.linalg.solve(weighted @ seen + penalty, weighted).flatten(0, 1).float()

    returns = experience.returns(float(network.discount))[offers.states]
    weights = torch.zeros(MEMBERS, seen.shape[2])
    weights[:, -1] = network.unit
    weights = weights.flatten()
    for _ in range(_SWEEPS):
        values = soft_maximum((reward + expected @ weights).numpy(), offers.offsets, temperature)
        weights = projection @ torch.from_numpy(grounded(values, returns).clip(*bounds))
    _fold_in(network, weights.view(MEMBERS, -1) / network.unit)


def _regressors(forecast: Forecast, chances: Tensor, unit: Tensor) -> Tensor:
    """Features, the abstract state and the present worth, each averaged over what may follow."""
    going_on = chances.sum(2, keepdim=True)
    worth = (chances * forecast.worths).sum(2, keepdim=True) / unit
    return torch.cat((going_on * forecast.phi[..., _KEPT], chances, going_on, worth), 2)


def _fold_in(network: OutcomeNetwork, weights: Tensor) -> None:
    """The new worth is linear in φ like the old one, so the head can take it over."""
    kept, columns = weights[:, -1, None, None], network.worth_columns
    network.head[..., columns] *= kept
    network.head_bias[..., columns] *= kept
    network.worth_bias *= kept
    network.head[:, _KEPT, -1] += weights[:, : len(_KEPT)]
    network.worth_bias += weights[:, None, len(_KEPT) : -2] + weights[:, -2, None, None]
