"""Trains the matcher to tell what was said next from the rest of a batch (InfoNCE, both ways)."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor
from torch.nn.functional import cross_entropy

from nextact_models.dialogue.situation import Candidate, Situation
from nextact_models.text.encoder import FILES
from nextact_models.text.hashed import grams
from nextact_models.text.matcher import COLUMNS, STATIC, TRANSFORMER
from nextact_models.text.meaning import load_encoder
from nextact_models.text.reading import LAST, OWN, Reading
from recipes.corpus import exchanges, is_held_out
from recipes.tokens import quantised

_ORDER_WIDTH, _HIDDEN, _WIDTH = 32, 128, 32
_BATCH, _DROPPED = 384, 0.5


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


def build(folder: Path, encoder: str | None = None) -> None:
    steps, noise = (1200, 0.05) if encoder else (2000, 0.08)
    situations = [
        Situation(each.history[-2:], [Candidate(each.reply)])
        for each in exchanges(folder)
        if not is_held_out(each.dialogue)
    ]
    reading = Reading(situations, load_encoder(encoder))
    vectors = torch.from_numpy(reading.encoded.vectors)
    order = grams(reading, np.arange(len(vectors)), COLUMNS)
    triples = np.column_stack((np.arange(reading.size), reading.recent[:, LAST : OWN + 1]))

    generator, random = torch.Generator().manual_seed(0), np.random.default_rng(0)
    width = vectors.shape[1] + _ORDER_WIDTH
    towers = {"context": _tower(2 * width, generator), "reply": _tower(width, generator)}
    layers = {
        f"{side}.{name}": weights
        for side, tower in towers.items()
        for name, weights in tower._asdict().items()
    }
    table = torch.zeros(COLUMNS, _ORDER_WIDTH, requires_grad=True)
    # The towers learn only what plain similarity to the two messages does not explain.
    similarity = torch.tensor([8.0, 4.0], requires_grad=True)
    groups = [
        {"params": [*layers.values(), similarity], "lr": 8e-3},
        {"params": [table], "lr": 1e-3},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, steps)
    truth = torch.arange(_BATCH)
    for _ in range(steps):
        rows = triples[random.integers(len(triples), size=_BATCH)].ravel()
        bags = order[rows]
        bags.weights *= (random.random(len(bags.weights)) > _DROPPED) / (1 - _DROPPED)
        noisy = vectors[rows] + noise * torch.randn(vectors[rows].shape, generator=generator)
        texts = torch.cat((noisy, bags.times(table)), 1).view(_BATCH, 3, -1)
        plain = vectors[rows].view(_BATCH, 3, -1)
        scores = towers["context"](texts[:, 1:].flatten(1)) @ towers["reply"](texts[:, 0]).T
        scores = scores + (similarity @ plain[:, 1:]) @ plain[:, 0].T
        optimiser.zero_grad()
        (cross_entropy(scores, truth) + cross_entropy(scores.T, truth)).backward()
        optimiser.step()
        schedule.step()
    stored = {name: weights.detach().numpy() for name, weights in layers.items()}
    path = FILES / f"{TRANSFORMER if encoder else STATIC}.safetensors"
    save_file(stored | quantised(table.detach().numpy()), path)
