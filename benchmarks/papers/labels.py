"""Table 2's first column: the human label of the reply that each policy picks."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.intervals import Estimate
from benchmarks.papers.policies import picks, train_all
from benchmarks.replies.sets import Context, read_contexts, summarise
from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.situation import Candidate, Message, Situation

_FOLDS = 3


def human_labels(folder: Path) -> dict[str, Estimate]:
    """Each context is held out once. Sources are shown, since two of the policies need them."""
    rng, contexts = np.random.default_rng(0), read_contexts(folder)
    folds = rng.permutation(len(contexts)) % _FOLDS
    labels: dict[str, list[float]] = defaultdict(list)
    tested: list[Context] = []
    for fold in range(_FOLDS):
        held = [contexts[each] for each in np.flatnonzero(folds == fold)]
        seen = [_dialogue(contexts[each]) for each in np.flatnonzero(folds != fold)]
        tested += held
        labels["random"] += [float(np.mean(each.labels)) for each in held]
        for name, scorer in train_all(seen, fold).items():
            picked = picks(scorer, [_situation(each) for each in held], rng)
            labels[name] += [each.labels[pick] for each, pick in zip(held, picked, strict=True)]
    return {name: summarise(tested, each)[-1] for name, each in labels.items()}


def _situation(context: Context) -> Situation:
    messages = [Message(each["role"], each["content"]) for each in context.messages]
    return Situation.of(
        messages, list(map(Candidate, context.replies, context.sources, strict=True))
    )


def _dialogue(context: Context) -> Dialogue:
    labels = dict(enumerate(context.labels))
    turn = Turn(decision_id=context.id, situation=_situation(context), sent=None, labels=labels)
    return Dialogue(id=f"{context.set}/{context.id}", turns=[turn])
