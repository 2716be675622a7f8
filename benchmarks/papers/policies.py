"""The paper's eight policies, trained on one log."""

from collections.abc import Sequence

import numpy as np

from nextact_models.algorithms.material import completed
from nextact_models.algorithms.registry import ALGORITHMS
from nextact_models.algorithms.training import prepare
from nextact_models.algorithms.transitions import chunks
from nextact_models.dialogue.history import Dialogue
from nextact_models.dialogue.situation import Situation
from nextact_models.dialogue.training import Algorithm, TrainingConfig
from nextact_models.policy.scorer import Scorer

POLICIES: tuple[Algorithm, ...] = (
    "heuristic",
    "supervised",
    "q-learning",
    "q-function",
    "reinforce",
    "reinforce-critic",
    "state-abstraction",
    "bottleneck",
)


def train_all(dialogues: Sequence[Dialogue], seed: int) -> dict[str, Scorer]:
    material, _ = completed(prepare(dialogues, TrainingConfig(algorithm="supervised", seed=seed)))
    return {name: completed(ALGORITHMS[name](material)).scorer for name in POLICIES}


def picks(scorer: Scorer, situations: Sequence[Situation], rng: np.random.Generator) -> list[int]:
    """Without exploring. Chance settles ties."""
    return [
        int(np.argmax(choice.probabilities * (1 + rng.random(len(choice.probabilities)))))
        for chunk in chunks(situations)
        for choice in scorer.choose(chunk, [0.0] * len(chunk))
    ]
