"""The Q network, in the shape of the Bottleneck Simulator paper's (Serban et al., 2018).

    (a, w) = Σ over blocks of features × weights      h₁ = relu(a + b₁)
    h₂ = relu(W₂ h₁ + b₂)                             p = softmax(W₃ h₂ + b₃)
    φ = (h₂, p, w, confidence gap, 1)                 Q = θ · φ

p is the chance of each label from 1 to 5, and h₂ reaches Q by a skip connection. We add w, a
linear model of the same features, since small logs can fit that and not a hidden layer. We also
add the caller's confidence, which no shipped data could teach.
"""

import copy
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from nextact_models.policy.weights import FIRST, LABELS, PHI, SECOND, WIDE, Weights
from nextact_models.text.arrays import Bags
from nextact_models.text.encoder import Encoder
from nextact_models.text.features import BLOCKS, Batch
from nextact_models.text.meaning import load_encoder

LEVELS = torch.linspace(-1.0, 1.0, LABELS)
"""What the labels 1 to 5 are worth."""

_TRUST_IN_CONFIDENCE = 5.0


class Output(NamedTuple):
    """A row for each candidate."""

    values: Tensor
    logits: Tensor
    phi: Tensor


class QNetwork(nn.Module):
    """A new network's Q is the expected label, from −1 to 1, less the gap in confidence."""

    def __init__(
        self, blocks: Iterable[str], generator: torch.Generator, encoder: str | None = None
    ) -> None:
        super().__init__()
        self.encoder_setting = encoder

        def drawn(rows: int, columns: int, spread: float) -> nn.Parameter:
            return nn.Parameter(spread * torch.randn(rows, columns, generator=generator))

        self.blocks = nn.ParameterDict(
            {name: drawn(BLOCKS[name].width, FIRST + 1, 0.05) for name in blocks}
        )
        for weights in self.blocks.values():
            weights.data[:, FIRST] = 0.0
        self.first_bias = nn.Parameter(torch.zeros(FIRST + 1))
        self.second = drawn(FIRST, SECOND, (2 / FIRST) ** 0.5)
        self.second_bias = nn.Parameter(torch.full((SECOND,), 0.1))
        self.labels = drawn(SECOND, LABELS, 0.05)
        self.labels_bias = nn.Parameter(torch.zeros(LABELS))
        theta = torch.zeros(PHI)
        theta[SECOND:WIDE] = LEVELS
        theta[WIDE] = 1.0
        theta[WIDE + 1] = _TRUST_IN_CONFIDENCE
        self.theta = nn.Parameter(theta)

    @property
    def encoder(self) -> Encoder:
        """What its features must be computed with."""
        return load_encoder(self.encoder_setting)

    def forward(self, batch: Batch) -> Output:
        """A situation's share of (a, w) is computed once, not per candidate."""
        state = self.first_bias.expand(len(batch.offsets) - 1, -1)
        replies = []
        for name, matrix in batch.blocks.items():
            if name not in self.blocks:
                continue
            table: Tensor = self.blocks[name]
            part = (
                matrix.times(table) if isinstance(matrix, Bags) else torch.asarray(matrix) @ table
            )
            if BLOCKS[name].per_candidate:
                replies.append(part)
            else:
                state = state + part
        projected = sum(replies, state[torch.asarray(batch.owner)])
        first, wide = projected[:, :FIRST].relu(), projected[:, FIRST:]
        hidden = torch.addmm(self.second_bias, first, self.second).relu()
        logits = torch.addmm(self.labels_bias, hidden, self.labels)
        given = torch.asarray(batch.confidence)[:, None]
        phi = torch.cat((hidden, logits.softmax(1), wide, given, torch.ones_like(given)), 1)
        return Output(phi @ self.theta, logits, phi)

    def frozen(self) -> Weights:
        """The same function on arrays, which it shares with this network."""
        blocks = {name: each.detach().numpy() for name, each in self.blocks.items()}
        layers = {
            name: each.detach().numpy() for name, each in self.named_parameters(recurse=False)
        }
        return Weights(blocks, layers, self.encoder_setting)

    def grown(self, blocks: Iterable[str] = ()) -> QNetwork:
        """A trainable copy that also reads these blocks. It scores the same until it is trained."""
        network = copy.deepcopy(self).requires_grad_()
        for name in blocks:
            if name not in network.blocks:
                network.blocks[name] = nn.Parameter(torch.zeros(BLOCKS[name].width, FIRST + 1))
        return network

    @classmethod
    def thawed(cls, weights: Weights) -> QNetwork:
        """A copy on tensors, which takes no gradients until it is `grown`."""
        network = cls((), torch.Generator(), weights.encoder_setting).grown(weights.blocks)
        state = {f"blocks.{name}": each for name, each in weights.blocks.items()} | {
            **weights.layers
        }
        network.load_state_dict({name: torch.tensor(each) for name, each in state.items()})
        return network.requires_grad_(False)
