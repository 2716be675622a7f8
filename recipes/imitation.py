"""Trains the static matcher on how the transformer starter's values differ from the static one's.

So the static starter gains some of what only a transformer sees, and still runs no transformer.
"""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from nextact_models.dialogue.situation import Candidate, Situation
from nextact_models.policy.network import QNetwork
from nextact_models.text.arrays import Floats, Ints
from nextact_models.text.encoder import static_encoder
from nextact_models.text.features import Featuriser
from nextact_models.text.matcher import SPREAD
from nextact_models.text.meaning import load_encoder
from recipes.corpus import Exchange, exchanges
from recipes.spaces import MINILM
from recipes.starter import TRANSFORMER_BLOCKS
from recipes.towers import Texts, Towers

WORTH = 0.2
"""What the matcher's cue adds to Q, for each unit. It makes the cue of order 1."""

_STEPS, _BATCH = 2000, 192
_LEVEL = 0.2
"""How much an error counts that a situation's candidates share, since it changes no choice."""


class Lessons:
    """Every exchange, with its reply, a later one, mostly of the same dialogue, and two strays."""

    def __init__(self, folder: Path) -> None:
        situations = list(_situations(list(exchanges(folder))))
        self._batch = Featuriser(TRANSFORMER_BLOCKS, load_encoder(MINILM))(situations)
        self._texts = Texts.of(situations, static_encoder())

    def teach(self, teacher: QNetwork, pupil: QNetwork) -> Towers:
        """A matcher that makes up the difference between the two."""
        gaps = (teacher(self._batch).values - pupil(self._batch).values).view(-1, 4)
        towers = Towers(self._texts, dropped=0.3, noise=0.03)

        def loss() -> Tensor:
            drawn = towers.random.integers(len(gaps), size=_BATCH)
            errors = (_added(towers, self._texts, drawn) - gaps[drawn]) / WORTH
            return errors.var(1).mean() + _LEVEL * errors.square().mean()

        towers.descend(loss, _STEPS)
        return towers


def added(towers: Towers, situations: Sequence[Situation]) -> Floats:
    """What a matcher that is not yet shipped would add to the value of each candidate."""
    alone = [Situation(each.messages, [one]) for each in situations for one in each.candidates]
    with torch.no_grad():
        values = _added(towers, Texts.of(alone, static_encoder()), np.arange(len(alone)))
    return values.numpy().ravel()


def _added(towers: Towers, texts: Texts, situations: Ints) -> Tensor:
    contexts, replies = towers(texts, situations)
    return WORTH / SPREAD * (replies * contexts[:, None]).sum(2)


def _situations(pool: Sequence[Exchange]) -> Iterator[Situation]:
    chance = random.Random(0)
    for index, exchange in enumerate(pool):
        later = pool[(index + chance.randint(2, 9)) % len(pool)]
        candidates = [Candidate(each.reply) for each in (exchange, later, *chance.sample(pool, 2))]
        yield Situation(exchange.history[-chance.randint(1, 4) :], candidates)
