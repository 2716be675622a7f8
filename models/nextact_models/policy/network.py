"""The Q network, in the shape of the Bottleneck Simulator paper's (Serban et al., 2018).

    (a, w) = Σ over blocks of features × weights      h₁ = relu(a + b₁)
    h₂ = relu(W₂ h₁ + b₂)                             p = softmax(W₃ h₂ + b₃)
    φ = (h₂, p, w, confidence gap, 1)                 Q = θ · φ

p is the chance of each label from 1 to 5, and h₂ reaches Q by a skip connection. We add w, a
linear model of the same features, since small logs can fit that and not a hidden layer. We also
add the caller's confidence, which no shipped data could teach.
"""

import copy
from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import Generic, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from nextact_models.text.arrays import Array, Bags, Floats
from nextact_models.text.encoder import Encoder
from nextact_models.text.features import BLOCKS, Batch
from nextact_models.text.meaning import load_encoder

FIRST, SECOND, LABELS = 63, 24, 5
WIDE = SECOND + LABELS
"""The position in φ of the linear model. The confidence gap and the constant follow it."""
PHI = WIDE + 3

LEVELS = torch.linspace(-1.0, 1.0, LABELS)
"""What the labels 1 to 5 are worth."""

_TRUST_IN_CONFIDENCE = 5.0


class Output(NamedTuple, Generic[Array]):
    """A row for each candidate."""

    values: Array
    logits: Array
    phi: Array


def _evaluate(weights: Mapping[str, Array], batch: Batch, xp: ModuleType) -> Output[Array]:
    """`xp` is torch or NumPy. A situation's share of (a, w) is computed once, not per candidate."""
    state = weights["first_bias"] + xp.zeros((len(batch.offsets) - 1, 1), dtype=xp.float32)
    replies = []
    for name, matrix in batch.blocks.items():
        if (table := weights.get(f"blocks.{name}")) is None:
            continue
        part = matrix.times(table) if isinstance(matrix, Bags) else xp.asarray(matrix) @ table
        if BLOCKS[name].per_candidate:
            replies.append(part)
        else:
            state = state + part
    projected = sum(replies, state[xp.asarray(batch.owner)])
    zero = xp.zeros((), dtype=xp.float32)
    first, wide = xp.maximum(projected[:, :FIRST], zero), projected[:, FIRST:]
    hidden = xp.maximum(first @ weights["second"] + weights["second_bias"], zero)
    logits = hidden @ weights["labels"] + weights["labels_bias"]
    odds = xp.exp(logits - xp.amax(logits, 1)[:, None])
    given = xp.asarray(batch.confidence)[:, None]
    phi = xp.concat((hidden, odds / odds.sum(1)[:, None], wide, given, xp.ones_like(given)), 1)
    return Output(phi @ weights["theta"], logits, phi)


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

    def forward(self, batch: Batch) -> Output[Tensor]:
        return _evaluate(dict(self.named_parameters()), batch, torch)

    def frozen(self) -> Callable[[Batch], Output[Floats]]:
        """The same function on arrays, for serving."""
        weights = {name: each.numpy() for name, each in self.state_dict().items()}
        return lambda batch: _evaluate(weights, batch, np)

    def grown(self, blocks: Iterable[str] = ()) -> "QNetwork":
        """A trainable copy that also reads these blocks. It scores the same until it is trained."""
        network = copy.deepcopy(self).requires_grad_()
        for name in blocks:
            if name not in network.blocks:
                network.blocks[name] = nn.Parameter(torch.zeros(BLOCKS[name].width, FIRST + 1))
        return network

    def to_tensors(self) -> dict[str, Tensor]:
        """Each block keeps only its rows that are not zero: most hashed columns never occur."""
        tensors = {name: each.contiguous() for name, each in self.state_dict().items()}
        for name in self.blocks:
            weights = tensors[f"blocks.{name}"]
            tensors[f"used.{name}"] = used = weights.any(1)
            tensors[f"blocks.{name}"] = weights[used]
        return tensors

    @classmethod
    def from_tensors(
        cls, blocks: Iterable[str], tensors: Mapping[str, Tensor], encoder: str | None = None
    ) -> "QNetwork":
        network = cls((), torch.Generator(), encoder).grown(blocks)
        state = {name: tensors[name] for name in network.state_dict()}
        for name, empty in network.blocks.items():
            rows = (tensors[f"used.{name}"],)
            state[f"blocks.{name}"] = empty.detach().index_put(rows, state[f"blocks.{name}"])
        network.load_state_dict(state)
        return network
