"""Trains the transformers' matcher to tell what came next from the rest of a batch (InfoNCE)."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from nextact_models.dialogue.situation import Candidate, Situation
from nextact_models.text.matcher import TRANSFORMER
from nextact_models.text.meaning import load_encoder
from recipes.corpus import exchanges, is_held_out
from recipes.spaces import MINILM
from recipes.towers import Texts, Towers

_STEPS, _BATCH = 1200, 384


def build(folder: Path) -> None:
    situations = [
        Situation(each.history[-2:], [Candidate(each.reply)])
        for each in exchanges(folder)
        if not is_held_out(each.dialogue)
    ]
    texts = Texts.of(situations, load_encoder(MINILM))
    towers = Towers(texts, dropped=0.5, noise=0.05)
    # The towers learn only what plain similarity to the two messages does not explain.
    similarity = torch.tensor([8.0, 4.0], requires_grad=True)
    truth = torch.arange(_BATCH)

    def loss() -> Tensor:
        drawn = towers.random.integers(len(situations), size=_BATCH)
        contexts, replies = towers(texts, drawn)
        plain = texts.vectors[texts.rows[drawn]]
        scores = contexts @ replies[:, 0].T + (similarity @ plain[:, :2]) @ plain[:, 2].T
        return cross_entropy(scores, truth) + cross_entropy(scores.T, truth)

    towers.descend(loss, _STEPS, similarity)
    towers.save(TRANSFORMER)
