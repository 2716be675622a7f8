"""A matcher as it is trained. `nextact_models.text.matcher` serves it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor

from nextact_models.dialogue.situation import Situation
from nextact_models.text.arrays import Bags, Ints
from nextact_models.text.encoder import FILES, Encoder
from nextact_models.text.hashed import grams
from nextact_models.text.matcher import COLUMNS
from nextact_models.text.reading import LAST, OWN, Reading
from recipes.tokens import quantised

_ORDER_WIDTH, _HIDDEN, _WIDTH = 32, 128, 32


class Texts(NamedTuple):
    """What a matcher reads of some situations. Each has the same number of candidates."""

    vectors: Tensor
    order: Bags
    rows: Ints
    """For each situation, the user's last text, the bot's, and then its candidates."""

    @classmethod
    def of(cls, situations: Sequence[Situation], encoder: Encoder) -> Texts:
        reading = Reading(situations, encoder)
        vectors = torch.from_numpy(reading.encoded.vectors)
        candidates = np.arange(reading.size).reshape(len(situations), -1)
        rows = np.hstack((reading.recent[:, LAST : OWN + 1], candidates))
        return cls(vectors, grams(reading, np.arange(len(vectors)), COLUMNS), rows)


class _Tower(NamedTuple):
    first: Tensor
    bias: Tensor
    second: Tensor

    def __call__(self, inputs: Tensor) -> Tensor:
        return (inputs @ self.first + self.bias).relu() @ self.second


def _tower(width: int, generator: torch.Generator) -> _Tower:
    first = torch.randn(width, _HIDDEN, generator=generator) * 0.1
    second = torch.randn(_HIDDEN, _WIDTH, generator=generator) * 0.05
    return _Tower(*(each.requires_grad_() for each in (first, torch.zeros(_HIDDEN), second)))


class Towers:
    """In training it drops a share of the words and adds noise to the vectors."""

    def __init__(self, texts: Texts, dropped: float, noise: float) -> None:
        self._dropped, self._noise = dropped, noise
        self._generator, self.random = torch.Generator().manual_seed(0), np.random.default_rng(0)
        width = texts.vectors.shape[1] + _ORDER_WIDTH
        self._context, self._reply = (_tower(each, self._generator) for each in (2 * width, width))
        self._table = torch.zeros(COLUMNS, _ORDER_WIDTH, requires_grad=True)

    def __call__(self, texts: Texts, situations: Ints) -> tuple[Tensor, Tensor]:
        """A vector for each of these situations, and one for each of its candidates."""
        rows = texts.rows[situations].ravel()
        vectors, bags = texts.vectors[rows], texts.order[rows]
        if torch.is_grad_enabled():
            kept = self.random.random(len(bags.weights)) > self._dropped
            bags.weights *= kept / (1 - self._dropped)
            vectors = vectors + self._noise * torch.randn(vectors.shape, generator=self._generator)
        inputs = torch.cat((vectors, bags.times(self._table)), 1)
        inputs = inputs.view(len(situations), -1, inputs.shape[1])
        return self._context(inputs[:, :2].flatten(1)), self._reply(inputs[:, 2:])

    def descend(self, loss: Callable[[], Tensor], steps: int, *others: Tensor) -> None:
        groups = [
            {"params": [*self._context, *self._reply, *others], "lr": 8e-3},
            {"params": [self._table], "lr": 1e-3},
        ]
        optimiser = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, steps)
        for _ in range(steps):
            optimiser.zero_grad()
            torch.autograd.backward(loss())
            optimiser.step()
            schedule.step()

    def save(self, name: str) -> None:
        stored = {
            f"{side}.{part}": weights.detach().numpy()
            for side, tower in (("context", self._context), ("reply", self._reply))
            for part, weights in tower._asdict().items()
        }
        save_file(stored | quantised(self._table.detach().numpy()), FILES / f"{name}.safetensors")
