"""One training, from logged dialogues to a Scorer and a report."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from nextact_models.algorithms.advice import advise
from nextact_models.algorithms.checks import HeldOut, find_harm
from nextact_models.algorithms.grouping import group
from nextact_models.algorithms.labels import fit_labels
from nextact_models.algorithms.material import Material, mapped
from nextact_models.algorithms.registry import ALGORITHMS
from nextact_models.algorithms.report import describe_change, describe_states
from nextact_models.algorithms.transitions import newest, read_log
from nextact_models.dialogue.history import Dialogue
from nextact_models.dialogue.objective import Yardstick
from nextact_models.dialogue.training import NothingToLearn, Progress, TrainingConfig, stage
from nextact_models.policy.builtin import load_starter
from nextact_models.policy.scorer import Scorer
from nextact_models.simulator.descent import folds_of
from nextact_models.simulator.frozen import MEMBERS

_LABELS_BREAK_TIES = ("bottleneck", "bottleneck-rollouts", "fitted-q")


class Trained(NamedTuple):
    scorer: Scorer
    report: dict[str, Any]
    harm: str | None
    """Why the version should not go live, if the checks found a reason."""
    held_out: Sequence[HeldOut] = ()
    """Empty if the log is tiny, or if the algorithm holds nothing out."""


def train(
    dialogues: Sequence[Dialogue], config: TrainingConfig, live: Scorer | None
) -> Generator[Progress, None, Trained]:
    """`dialogues` are oldest first."""
    material, labels = yield from prepare(dialogues, config)
    work = ALGORITHMS[config.algorithm](material)
    scorer, details = yield from mapped(work, stage("training the policy", 0.5, 0.95))
    yield Progress("checking", 0.95)
    report = {
        "algorithm": config.algorithm,
        "objective": "labels" if material.yardstick.labels_only else "outcomes",
        "dialogues": len(material.dialogues),
        "turns": len(material.log.turns),
        "labels": labels,
        "abstraction": describe_states(material),
        "transition_model": None,
        "change": describe_change(material, scorer, live) if live else None,
        **details,
    }
    report["advice"] = list(advise(material, report))
    held_out = _held_out(material, scorer)
    return Trained(scorer, report, find_harm(scorer, live, held_out, labels), held_out)


def prepare(
    dialogues: Sequence[Dialogue], config: TrainingConfig
) -> Generator[Progress, None, tuple[Material, dict[str, Any]]]:
    """What all algorithms start from, and the report on the labels."""
    dialogues = [dialogue for dialogue in dialogues if dialogue.turns]
    if not any(
        config.objective.has_outcome(dialogue) or any(turn.labels for turn in dialogue.turns)
        for dialogue in dialogues
    ):
        raise NothingToLearn("the log has no label, reward or rating yet: send some feedback first")
    rng = np.random.default_rng(config.seed)
    yardstick = Yardstick.of_log(config.objective, dialogues)
    hidden = yardstick.labels_only or config.algorithm not in _LABELS_BREAK_TIES
    work = fit_labels(dialogues, load_starter(config.encoder).network, config.seed, hidden=hidden)
    network, report = yield from mapped(work, stage("learning labels", 0.0, 0.3))
    labels, dialogues = Scorer(network.frozen()), newest(dialogues)
    log = yield from mapped(
        read_log(dialogues, labels, yardstick, rng), stage("reading turns", 0.3, 0.4)
    )
    folds = folds_of(log.experience.episodes, rng)
    grouping = yield from mapped(
        group(log, config, folds, yardstick.discount, rng), stage("finding states", 0.4, 0.5)
    )
    return Material(dialogues, yardstick, labels, log, grouping, folds, rng), report


def _held_out(material: Material, scorer: Scorer) -> list[HeldOut]:
    """Each member of the outcome network was kept from one fold."""
    lookahead = scorer.lookahead
    if not (lookahead and lookahead.network):
        return []
    folds = material.folds[material.log.experience.starts]
    return [
        HeldOut(
            [material.dialogues[each] for each in np.flatnonzero(folds == member).tolist()],
            replace(
                scorer,
                lookahead=structs.replace(lookahead, network=lookahead.network.alone(member)),
            ),
        )
        for member in range(MEMBERS)
        if member in folds
    ]
