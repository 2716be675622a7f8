"""Stand-ins for a trained policy, so that it is never scored on what it was trained on.

The training is repeated with each fold of the log left out. A dialogue is then scored by the
repeat that never saw it. The stand-ins learn from less, so they err on the low side.
"""

import zlib
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial

from nextact_models.algorithms.material import mapped
from nextact_models.algorithms.training import train
from nextact_models.dialogue.history import Dialogue
from nextact_models.dialogue.training import Progress, TrainingConfig
from nextact_models.policy.scorer import Scorer

FOLDS = 3


@dataclass(frozen=True)
class Crossfit:
    scorers: Sequence[Scorer]

    def __call__(self, dialogue_id: str) -> Scorer:
        return self.scorers[_fold(dialogue_id)]


def crossfit(
    dialogues: Sequence[Dialogue], config: TrainingConfig
) -> Generator[float, None, Crossfit]:
    """Yields the fraction done. Raises `NothingToLearn` if a fold holds all of the feedback."""
    scorers = []
    for fold in range(FOLDS):
        training = train([each for each in dialogues if _fold(each.id) != fold], config, None)
        scorers.append((yield from mapped(training, partial(_fraction, fold))).scorer)
    return Crossfit(scorers)


def _fraction(fold: int, step: Progress) -> float:
    return (fold + step.fraction) / FOLDS


def _fold(dialogue_id: str) -> int:
    return zlib.crc32(dialogue_id.encode()) % FOLDS
