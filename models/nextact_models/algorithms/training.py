"""One training, from logged dialogues to a Scorer and a report."""

from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

from nextact_models.algorithms.supervised import fit_labels
from nextact_models.dialogue.history import Dialogue
from nextact_models.dialogue.training import NothingToLearn, Progress, TrainingConfig
from nextact_models.policy.builtin import load_starter
from nextact_models.policy.scorer import Scorer


class Trained(NamedTuple):
    scorer: Scorer
    report: dict[str, Any]
    harm: str | None


def train(
    dialogues: Sequence[Dialogue], config: TrainingConfig, live: Scorer | None
) -> Generator[Progress, None, Trained]:
    if not any(
        config.objective.has_outcome(dialogue) or any(turn.labels for turn in dialogue.turns)
        for dialogue in dialogues
    ):
        raise NothingToLearn("the log has no label, reward or rating yet: send some feedback first")
    work = fit_labels(dialogues, load_starter().network, config.seed)
    while True:
        try:
            yield Progress("labels", next(work))
        except StopIteration as finished:
            network, report = finished.value
            return Trained(Scorer(network), {"labels": report}, None)
