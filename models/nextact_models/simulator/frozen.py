"""The outcome network as it is stored and served: on arrays, so that serving never loads torch.

`simulator.network` has the equations, and the same network on tensors for training.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec import Struct, structs

from nextact_models.simulator.experience import Inputs, project
from nextact_models.text.arrays import Floats, Ints, Sparse, add_product
from nextact_models.text.compiled import compiled, inlined

MEMBERS, WIDTH = 3, 32
ENDING, GOING_ON, FINISHING, RATING = range(4)
SIGNALS = 4
"""The chance of ending; the reward if it goes on, and if it ends; and the rating if it ends."""

_MIXED = 1 + 3 * WIDTH
"""Where the last part of φ starts, after a constant, u, v and u ⊙ v."""

Rows = tuple[Sparse, Floats, Sparse, Floats]
"""The sparse and dense parts of some states, and then of some actions."""


class Outlook(NamedTuple):
    """For each member, and each action along the last axis."""

    rewards: Floats
    future: Floats
    """Discounted. With the reward it makes Q."""
    finishing: Floats
    """The reward if it ends."""
    chances: Floats
    """Of each abstract state. What they lack of 1 is the chance of ending."""
    layer: Floats
    """The last hidden layer, whose units lie along the last axis in place of the actions."""


class FrozenNetwork(Struct, frozen=True):
    """The factors and the unit are folded into the head. A layer's first row is its bias."""

    states: Floats
    states_bias: Floats
    actions: Floats
    mixing: Floats
    head: Floats
    least: Floats
    span: Floats
    levels: Floats
    values: Floats
    """Discounted."""

    def __post_init__(self) -> None:
        members, both = len(self.head), (len(self.head) * WIDTH,)
        fits = (
            self.states.shape[1:] == self.actions.shape[1:] == both,
            self.mixing.shape == (members, _MIXED, WIDTH) and self.head.shape[2] > SIGNALS,
            self.least.shape == self.span.shape == (SIGNALS,),
            self.levels.shape == self.values.shape != (0,),
        )
        if not all(fits):
            raise ValueError("the outcome network's arrays do not fit together")

    @classmethod
    def of(cls, arrays: Mapping[str, Floats]) -> FrozenNetwork:
        """From an `OutcomeNetwork`'s arrays."""
        factors = arrays["factors"]
        outputs = np.concatenate((arrays["head_bias"], arrays["head"]), axis=1)
        signals, events, worths = np.split(outputs, [SIGNALS, SIGNALS + len(factors)], axis=2)
        events, worths = events @ factors, worths @ factors
        events[:, :1] += arrays["event_bias"]
        worths[:, :1] += arrays["worth_bias"]
        return cls(
            arrays["states"],
            arrays["states_bias"],
            arrays["actions"],
            # silu(x) = h (1 + tanh h), with h = x / 2, which cannot overflow.
            np.concatenate((arrays["mixing_bias"], arrays["mixing"]), axis=1) / np.float32(2),
            np.concatenate((signals, events, worths * arrays["unit"]), axis=2),
            arrays["least"],
            arrays["span"],
            arrays["levels"],
            arrays["values"] * arrays["discount"],
        )

    def alone(self, member: int) -> FrozenNetwork:
        """A network of one of the members."""
        columns = slice(member * WIDTH, (member + 1) * WIDTH)
        wide = ("states", "states_bias", "actions")
        return structs.replace(
            self,
            **{name: getattr(self, name)[..., columns].copy() for name in wide},
            **{name: getattr(self, name)[member : member + 1] for name in ("mixing", "head")},
        )

    def __call__(self, states: Inputs, actions: Inputs, owners: Ints) -> Outlook:
        return Outlook(*run(self.inputs(states, actions), owners, structs.astuple(self)))

    def inputs(self, states: Inputs, actions: Inputs) -> Rows:
        if (states.width, actions.width) != (len(self.states), len(self.actions)):
            raise ValueError("the inputs do not fit the outcome network")
        return states.sparse.arrays, states.dense, actions.sparse.arrays, actions.dense


@compiled
def run(
    rows: Rows, owners: Ints, network: tuple[Floats, ...]
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """The fields of `Outlook`, from those of `FrozenNetwork`."""
    of_states, states_bias, of_actions, mixing, head, least, span, levels, values = network
    states, actions = project(rows[0], rows[1], of_states), project(rows[2], rows[3], of_actions)
    for row in range(len(states)):
        for at in range(states.shape[1]):
            states[row, at] = _tanh(states[row, at] + states_bias[at])
    for row in range(len(actions)):
        for at in range(actions.shape[1]):
            actions[row, at] = _tanh(actions[row, at])
    layer = np.zeros((len(head), len(owners), WIDTH), np.float32)
    outputs = np.zeros((len(head), len(owners), head.shape[2]), np.float32)
    for member in range(len(head)):
        joint, hidden = _join(states, actions, owners, member), layer[member]
        add_product(joint, mixing[member], hidden)
        for row in range(len(owners)):
            for at in range(hidden.shape[1]):
                hidden[row, at] += hidden[row, at] * _tanh(hidden[row, at])
        add_product(joint, head[member, :_MIXED], outputs[member])
        add_product(hidden, head[member, _MIXED:], outputs[member])
    rewards, future, finishing, chances = _expect(outputs, least, span, levels, values)
    return rewards, future, finishing, chances, layer


@inlined
def _tanh(x: float) -> float:
    """Good to 3e-7, and vectorised, which the C library's is not: ten times as fast.

    Lambert's continued fraction gives tanh(x / 4), which is doubled twice.
    """
    one, two = np.float32(1), np.float32(2)
    y = np.minimum(np.maximum(x, np.float32(-9)), np.float32(9)) / np.float32(4)
    z = y * y
    above = np.float32(10395) + z * (np.float32(1260) + z * np.float32(21))
    t = y * above / (np.float32(10395) + z * (np.float32(4725) + z * (np.float32(210) + z)))
    t = two * t / (one + t * t)
    result: float = two * t / (one + t * t)
    return result


@inlined
def _join(states: Floats, actions: Floats, owners: Ints, member: int) -> Floats:
    """The first parts of φ."""
    phi = np.empty((len(owners), _MIXED), np.float32)
    for row in range(len(owners)):
        u, v, joint = (
            states[owners[row], member * WIDTH :],
            actions[row, member * WIDTH :],
            phi[row],
        )
        joint[0] = 1
        for at in range(WIDTH):
            joint[1 + at], joint[1 + WIDTH + at] = u[at], v[at]
            joint[1 + 2 * WIDTH + at] = u[at] * v[at]
    return phi


@inlined
def _expect(
    outputs: Floats, least: Floats, span: Floats, levels: Floats, values: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The first fields of `Outlook`, from the signals, the events' logits and the worths."""
    members, count, size = len(outputs), outputs.shape[1], (outputs.shape[2] - SIGNALS) // 2
    rewards, future = np.empty((members, count), np.float32), np.empty((members, count), np.float32)
    finishing = np.empty((members, count), np.float32)
    chances = np.empty((members, size, count), np.float32)
    for member in range(members):
        for row in range(count):
            own = outputs[member, row]
            ending = 1 / (1 + math.exp(-own[ENDING]))
            for at in (GOING_ON, FINISHING, RATING):
                own[at] = least[at] + span[at] / (1 + math.exp(-own[at]))
            finishing[member, row] = last = own[FINISHING] + own[RATING]
            rewards[member, row] = (1 - ending) * own[GOING_ON] + ending * last
            highest, odds, worth = own[SIGNALS], 0.0, 0.0
            for state in range(size):
                highest = max(highest, own[SIGNALS + state])
            for state in range(size):
                chances[member, state, row] = chance = math.exp(own[SIGNALS + state] - highest)
                odds += chance
                worth += chance * _interpolate(own[SIGNALS + size + state], levels, values)
            future[member, row] = worth * (1 - ending) / odds
            for state in range(size):
                chances[member, state, row] *= (1 - ending) / odds
    return rewards, future, finishing, chances


@inlined
def _interpolate(level: float, levels: Floats, values: Floats) -> float:
    """As `np.interp`, which takes Numba seconds to compile."""
    above = 0
    for at in range(len(levels)):
        above += levels[at] <= level
    low, high = max(above - 1, 0), min(above, len(levels) - 1)
    if low == high:
        return float(values[low])
    # In doubles, since the outermost levels may be a million apart.
    share = (np.float64(level) - levels[low]) / (levels[high] - levels[low])
    return float((1 - share) * values[low] + share * values[high])
