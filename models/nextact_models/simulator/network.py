"""The outcome network: what an action earns, whether it ends the dialogue, and where it leads.

    u = tanh(W_s s)      v = tanh(W_a a)      φ = (u, v, u ⊙ v, silu(W (u, v, u ⊙ v)))
    Q(s, a) = R(s, a) + γ (1 − P(end | s, a)) Σ_z P(z | s, a) V(z | s, a)

Each output is linear in φ. The product u ⊙ v is what matches a reply to a state. Rewards pass
through a sigmoid between the least and the most that were seen, so an action that was never tried
cannot promise more than any that was. Several members are trained side by side, and averaged.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from nextact_models.simulator.experience import Inputs
from nextact_models.simulator.frozen import (
    ENDING,
    FINISHING,
    GOING_ON,
    MEMBERS,
    RATING,
    SIGNALS,
    WIDTH,
    FrozenNetwork,
)
from nextact_models.text.arrays import Floats, Ints


class Forecast(NamedTuple):
    """Every tensor starts with a member and an action."""

    phi: Tensor
    signals: Tensor
    """The logits of `SIGNALS`."""
    events: Tensor
    """The logit of each abstract state."""
    worths: Tensor
    """The value of the next state, given that it is each abstract state."""


class _Product(torch.autograd.Function):
    """Multiplies sparse rows, and back, several times as fast as an embedding bag."""

    @staticmethod
    def forward(context: Any, weights: Tensor, inputs: Inputs) -> Tensor:
        context.inputs = inputs
        return torch.from_numpy(inputs.times(weights.detach().numpy()))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return torch.from_numpy(context.inputs.transposed_times(gradients[0].numpy())), None


@dataclass
class OutcomeNetwork:
    states: Tensor
    states_bias: Tensor
    ageing: Tensor
    """How older states differ, which lets users' habits change. Serving is at age zero."""
    actions: Tensor
    mixing: Tensor
    mixing_bias: Tensor
    head: Tensor
    head_bias: Tensor
    event_bias: Tensor
    worth_bias: Tensor

    factors: Tensor
    """Which values of which factors make up each abstract state. The last row is all ones."""
    least: Tensor
    span: Tensor
    unit: Tensor
    """What the worths are multiplied by."""
    discount: Tensor
    levels: Tensor
    values: Tensor
    """What the simulator found a state to be worth when it was expected to be worth each level."""

    @classmethod
    def new(cls, states: int, actions: int, factors: Floats, seed: int) -> OutcomeNetwork:
        generator = torch.Generator().manual_seed(seed)

        def drawn(spread: float, *shape: int) -> Tensor:
            return spread * torch.randn(*shape, generator=generator)

        count = factors.shape[1]
        outputs = SIGNALS + 2 * (len(factors) + 1)
        anything = torch.tensor([-1e6, 0.0, 1e6])
        return cls(
            states=drawn(0.05, states, MEMBERS * WIDTH),
            states_bias=drawn(0.1, MEMBERS * WIDTH),
            ageing=torch.zeros(MEMBERS * WIDTH),
            actions=drawn(0.2, actions, MEMBERS * WIDTH),
            mixing=drawn((3 * WIDTH) ** -0.5, MEMBERS, 3 * WIDTH, WIDTH),
            mixing_bias=torch.zeros(MEMBERS, 1, WIDTH),
            head=drawn(0.02, MEMBERS, 4 * WIDTH, outputs),
            head_bias=torch.zeros(MEMBERS, 1, outputs),
            event_bias=torch.zeros(MEMBERS, 1, count),
            worth_bias=torch.zeros(MEMBERS, 1, count),
            factors=torch.cat((torch.from_numpy(factors), torch.ones(1, count))),
            least=torch.zeros(SIGNALS),
            span=torch.zeros(SIGNALS),
            unit=torch.ones(()),
            discount=torch.ones(()),
            levels=anything,
            values=anything.clone(),
        )

    def forecast(
        self,
        states: Inputs,
        actions: Inputs,
        owners: Ints | None = None,
        ages: Tensor | None = None,
    ) -> Forecast:
        """`owners` gives each action's state, unless the two go row by row."""
        state = self.embed_states(states, ages)
        if owners is not None:
            state = state.index_select(0, torch.from_numpy(owners))
        return self.combine(state, self.embed_actions(actions))

    def embed_states(self, states: Inputs, ages: Tensor | None = None) -> Tensor:
        summed = _project(self.states, states) + self.states_bias
        return (summed if ages is None else torch.addr(summed, ages, self.ageing)).tanh()

    def embed_actions(self, actions: Inputs) -> Tensor:
        return _project(self.actions, actions).tanh()

    def combine(self, state: Tensor, action: Tensor) -> Forecast:
        """The layers after u and v, which go row by row."""
        state, action = _by_member(state), _by_member(action)
        joint = torch.cat((state, action, state * action), 2)
        mixed = torch.nn.functional.silu(torch.baddbmm(self.mixing_bias, joint, self.mixing))
        phi = torch.cat((joint, mixed), 2)
        outputs = torch.baddbmm(self.head_bias, phi, self.head)
        signals, events, worths = torch.split(
            outputs, [SIGNALS, len(self.factors), len(self.factors)], 2
        )
        events = events @ self.factors + self.event_bias
        return Forecast(phi, signals, events, (worths @ self.factors + self.worth_bias) * self.unit)

    def expect(self, forecast: Forecast) -> tuple[Tensor, Tensor]:
        """The expected reward, and the chance of each abstract state. What is missing, ends."""
        chances = forecast.signals.sigmoid()
        amounts = torch.addcmul(self.least, self.span, chances)
        ending = chances[..., ENDING]
        finishing = amounts[..., FINISHING] + amounts[..., RATING]
        rewards = torch.lerp(amounts[..., GOING_ON], finishing, ending)
        return rewards, forecast.events.softmax(2) * (1 - ending[..., None])

    def q(self, forecast: Forecast) -> Floats:
        """Each member's Q of each action, before its known cost."""
        rewards, chances = self.expect(forecast)
        values = np.interp(forecast.worths.numpy(), self.levels.numpy(), self.values.numpy())
        future = np.vecdot(chances.numpy(), values.astype(np.float32))
        q: Floats = rewards.numpy() + self.discount.numpy() * future
        return q

    @property
    def worth_columns(self) -> slice:
        """The outputs of the head that make up the worths. The last is shared by all of them."""
        return slice(SIGNALS + len(self.factors), None)

    def frozen(self) -> FrozenNetwork:
        """The same function on arrays."""
        return FrozenNetwork.of(self.to_arrays())

    def to_arrays(self) -> dict[str, Floats]:
        return {name: tensor.detach().numpy() for name, tensor in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Floats]) -> OutcomeNetwork:
        return cls(**{name: torch.tensor(array) for name, array in arrays.items()})


def _project(weights: Tensor, inputs: Inputs) -> Tensor:
    if not weights.requires_grad:
        return torch.from_numpy(inputs.times(weights.numpy()))
    product: Tensor = _Product.apply(weights, inputs)
    return product


def _by_member(rows: Tensor) -> Tensor:
    return torch.unflatten(rows, 1, (-1, WIDTH)).transpose(0, 1)
