"""Greedy policies over arrays of observations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nextact_models.algorithms.material import completed
from nextact_models.library.log import Spaces, TransitionLog
from nextact_models.simulator.descent import folds_of
from nextact_models.simulator.direct import fit_q
from nextact_models.simulator.network import OutcomeNetwork
from nextact_models.text.arrays import Floats


@dataclass(frozen=True)
class Policy:
    _spaces: Spaces
    _values: Callable[[Floats], Floats]

    def q(self, observations: ArrayLike) -> Floats:
        """A row for each observation, with each action's discounted return."""
        return self._values(self._spaces.rows(observations))

    def act(self, observation: ArrayLike) -> int:
        """The best action for one observation."""
        return int(self.q(np.asarray(observation)[None]).argmax())


def policy_of(network: OutcomeNetwork, log: TransitionLog) -> Policy:
    spaces, scale = log.spaces, log.scale

    def values(observations: Floats) -> Floats:
        count = len(observations)
        owners = np.arange(count).repeat(spaces.actions)
        forecast = network.forecast(spaces.states(observations), spaces.offers(count), owners)
        q: Floats = scale * network.q(forecast).mean(axis=0).reshape(count, spaces.actions)
        return q

    return Policy(spaces, values)


def fitted_q(log: TransitionLog, *, discount: float = 0.95, seed: int = 0) -> Policy:
    """The control: the simulator's network, trained on the real transitions with no model."""
    check_discount(discount)
    rng = np.random.default_rng(seed)
    folds = folds_of(log.experience.episodes, rng)
    return policy_of(completed(fit_q(log.experience, folds, discount, rng)), log)


def check_discount(discount: float) -> None:
    if not 0 <= discount < 1:
        raise ValueError(f"the discount must be at least 0 and below 1: {discount}")
