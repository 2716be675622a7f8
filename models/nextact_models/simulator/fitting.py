"""From logged transitions and an abstraction to a Bottleneck Simulator and its policy."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np
import torch

from nextact_models.simulator.bottleneck import TEMPERATURE, Simulator, pools_of
from nextact_models.simulator.descent import Descent
from nextact_models.simulator.experience import Experience
from nextact_models.simulator.frozen import FINISHING, GOING_ON, RATING
from nextact_models.simulator.network import OutcomeNetwork
from nextact_models.simulator.worth import Offers, grounded, sample_states, state_values, sweep
from nextact_models.text.arrays import Floats, Ints

_LEVELS = 24
_SHARES = (0.5, 0.25, 0.25)
"""The steps of each round. Between rounds, values are planned anew."""
_TRUST_IN_RETURNS = 0.03
"""Every turn of a dialogue repeats the luck of its one outcome. At full weight the network learns
that luck from the small talk, and later rounds then plan on it."""


@dataclass(frozen=True)
class Model:
    """A fitted network, and the simulator that it makes of a sample of the logged states."""

    descent: Descent
    offers: Offers
    simulator: Simulator
    levels: Floats | None
    """The worths that the pools are cut by. None if they are cut by abstract state alone."""

    def policy(self, values: Floats) -> OutcomeNetwork:
        """The network whose Q looks one step ahead to these values of the simulator's pools."""
        network = OutcomeNetwork.from_arrays(self.descent.network.to_arrays())
        if self.levels is None:
            network.head[..., network.worth_columns] = 0
            network.head_bias[..., network.worth_columns] = 0
            network.worth_bias[:] = torch.from_numpy(values) / network.unit
        else:
            network.levels, network.values = torch.tensor(self.levels), torch.tensor(values)
        return network


def steps_for(experience: Experience) -> int:
    """Small logs are retrained often, and converge soon. Large ones get a bounded time."""
    return int(np.clip(10 * len(experience) ** 0.5, 160, 3000))


def fit_model(
    experience: Experience,
    states: Ints,
    factors: Floats,
    folds: Ints,
    discount: float,
    rng: np.random.Generator,
    *,
    by_worth: bool,
    temperature: float = TEMPERATURE,
) -> Generator[float, None, Model]:
    """`states` is the abstract state of each real one. Yields the fraction done."""
    successors = experience.successors
    descent = Descent(
        experience, np.where(successors >= 0, states[successors], -1), factors, folds, rng
    )
    descent.model_rewards()
    network, returns = descent.network, experience.returns(discount)
    network.discount.fill_(discount)
    network.unit.fill_(unit_of(returns))
    bounds = _bounds(experience, network, discount)
    # The first targets are the logged returns: noisy, but they reach the far end of an episode.
    values, trust = returns, _TRUST_IN_RETURNS
    for done, share in zip(np.cumsum((0, *_SHARES)), _SHARES, strict=False):
        if done and by_worth:
            planned = state_values(experience, network, temperature)
            values, trust = grounded(planned, returns).clip(*bounds), 1.0
        work = descent.run(int(share * steps_for(experience)), values[successors], trust)
        yield from (float(done + share * fraction) for fraction in work)
        if by_worth and len(experience.continued):
            sweep(descent, bounds, temperature, rng)

    offers = Offers.of(experience, sample_states(experience, np.arange(len(experience)), rng))
    levels = None
    if by_worth:
        values = state_values(experience, network, temperature)[offers.states].clip(*bounds)
        levels = np.unique(np.quantile(values, np.linspace(0, 1, _LEVELS), method="nearest"))
        membership = _spread(values[:, None], np.ones((len(values), 1), np.float32), levels)
    else:
        membership = np.eye(factors.shape[1], dtype=np.float32)[states[offers.states]]
    rewards, transitions = zip(*_steps(experience, network, offers, levels), strict=True)
    starts = np.flatnonzero(np.isin(offers.states, experience.starts))
    simulator = Simulator(
        np.concatenate(rewards) - experience.costs[offers.rows],
        np.concatenate(transitions),
        offers.offsets,
        pools_of(membership),
        starts if len(starts) else np.zeros(1, np.int64),
        discount,
        temperature,
    )
    return Model(descent, offers, simulator, levels)


def unit_of(returns: Floats) -> float:
    """The spread of returns, where dense rewards make it larger than that of one outcome."""
    known = returns[np.isfinite(returns)]
    return max(float(known.std()) if len(known) else 0.0, 0.5)


def _bounds(
    experience: Experience, network: OutcomeNetwork, discount: float
) -> tuple[float, float]:
    """The least and the most that any state can be worth."""
    longest = int(np.unique(experience.episodes, return_counts=True)[1].max())
    horizon = float((discount ** np.arange(longest)).sum())
    least = network.least - float(experience.costs.max())
    most = network.least + network.span - float(experience.costs.min())
    ends = [float(each[FINISHING]) for each in (least, most)]
    ends[0] += float(network.least[RATING])
    ends[1] += float(network.least[RATING] + network.span[RATING])
    return (
        min(ends[0], 0) + horizon * min(float(least[GOING_ON]), 0),
        max(ends[1], 0) + horizon * max(float(most[GOING_ON]), 0),
    )


def _steps(
    experience: Experience, network: OutcomeNetwork, offers: Offers, levels: Floats | None
) -> Iterator[tuple[Floats, Floats]]:
    """The expected reward of each action on offer, and its chance of each pool."""
    for forecast in offers.forecasts(experience, network):
        rewards, chances = network.expect(forecast)
        if levels is None:
            transitions = chances.mean(0).numpy()
        else:
            worths, shares = (
                each.transpose(0, 1).flatten(1).numpy() for each in (forecast.worths, chances)
            )
            transitions = _spread(worths, shares / len(chances), levels)
        yield rewards.mean(0).numpy(), transitions


def _spread(worths: Floats, chances: Floats, levels: Floats) -> Floats:
    """Splits each chance between the two levels around its worth, which keeps the mean."""
    places = np.interp(worths, levels, np.arange(len(levels)))
    below = places.astype(np.int64)
    above = chances * (places - below)
    width = len(levels) + 1
    cells = (below + width * np.arange(len(worths))[:, None]).ravel()
    size = width * len(worths)
    sums = np.bincount(cells, (chances - above).ravel(), size)
    sums += np.bincount(cells + 1, above.ravel(), size)
    return sums.reshape(-1, width)[:, :-1].astype(np.float32)
