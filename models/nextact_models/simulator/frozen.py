"""The outcome network as it is served: on arrays, whose calls cost a fraction of a tensor's."""

from typing import NamedTuple

import numpy as np

from nextact_models.simulator.experience import Inputs
from nextact_models.simulator.network import (
    ENDING,
    FINISHING,
    GOING_ON,
    RATING,
    SIGNALS,
    WIDTH,
    OutcomeNetwork,
)
from nextact_models.text.arrays import Floats, Ints


class Outlook(NamedTuple):
    """For each member, and each action along the last axis."""

    rewards: Floats
    future: Floats
    """Discounted. With the reward it makes Q."""
    finishing: Floats
    """The reward if it ends."""
    chances: Floats
    """Of each abstract state. What they lack of 1 is the chance of ending."""


class FrozenNetwork:
    """The factors and the unit are folded into the head, and actions lie along the last axis."""

    def __init__(self, network: OutcomeNetwork) -> None:
        self._arrays = arrays = network.to_arrays()
        factors, unit = arrays["factors"], arrays["unit"]
        self._size = factors.shape[1]

        def folded(outputs: Floats, event_bias: Floats | int, worth_bias: Floats | int) -> Floats:
            signals, events, worths = np.split(outputs, [SIGNALS, SIGNALS + len(factors)], axis=2)
            parts = signals, events @ factors + event_bias, (worths @ factors + worth_bias) * unit
            return np.concatenate(parts, axis=2).mT.copy()

        self._head = folded(arrays["head"], 0, 0)
        self._head_bias = folded(arrays["head_bias"], arrays["event_bias"], arrays["worth_bias"])
        # silu(x) = h (1 + tanh h), with h = x / 2, which cannot overflow.
        self._mixing = arrays["mixing"].mT.copy() / 2
        self._mixing_bias = arrays["mixing_bias"].mT.copy() / 2
        self._middle = (arrays["least"] + arrays["span"] / 2)[:, None]
        self._reach = arrays["span"][:, None] / 2
        self._middle[ENDING] = self._reach[ENDING] = 0.5

    def __call__(self, states: Inputs, actions: Inputs, owners: Ints) -> Outlook:
        arrays, members = self._arrays, len(self._head)
        state = np.tanh(states.times(arrays["states"]) + arrays["states_bias"])
        action = np.tanh(actions.times(arrays["actions"]))
        phi = np.empty((members, 4, WIDTH, len(owners)), np.float32)
        phi[:, 0] = state[owners].T.reshape(members, WIDTH, -1)
        phi[:, 1] = action.T.reshape(members, WIDTH, -1)
        np.multiply(phi[:, 0], phi[:, 1], out=phi[:, 2])
        flat = phi.reshape(members, 4 * WIDTH, -1)
        half = self._mixing @ flat[:, : 3 * WIDTH] + self._mixing_bias
        np.multiply(half, np.tanh(half) + 1, out=phi[:, 3])
        outputs = self._head @ flat + self._head_bias

        swings = np.tanh(outputs[:, :SIGNALS] / 2)
        amounts: Floats = np.add(self._middle, self._reach * swings, dtype=np.float32)
        ending, going_on = amounts[:, ENDING], np.float32(1) - amounts[:, ENDING]
        finishing = amounts[:, FINISHING] + amounts[:, RATING]
        events, worths = outputs[:, SIGNALS : -self._size], outputs[:, -self._size :]
        chances = np.exp(events - events.max(axis=1, keepdims=True))
        chances *= (going_on / chances.sum(axis=1))[:, None]
        values = np.interp(worths, arrays["levels"], arrays["values"])
        future = arrays["discount"] * (chances * values).sum(axis=1, dtype=np.float32)
        rewards = going_on * amounts[:, GOING_ON] + ending * finishing
        return Outlook(rewards, future, finishing, chances)
