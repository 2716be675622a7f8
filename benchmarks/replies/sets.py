"""The three sets of labelled candidates, and the gain of a way of choosing among them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from benchmarks.intervals import Estimate, estimate

SETS = ("dstc10-persona", "zhao-dailydialog", "chateval-ncm")


class Context(NamedTuple):
    """Messages and the replies that could follow them."""

    id: str
    set: str
    messages: list[dict[str, Any]]
    replies: list[str]
    labels: list[float]
    sources: list[str | None]


def read_contexts(folder: Path) -> list[Context]:
    contexts = []
    for name in SETS:
        for line in (folder / name / "data.jsonl").read_text(encoding="utf-8").splitlines():
            dialogue = json.loads(line)
            *messages, last = dialogue["messages"]
            replies = [each["text"] for each in last["candidates"]]
            labels = [each["label"] for each in last["candidates"]]
            sources = [each.get("source") for each in last["candidates"]]
            contexts.append(Context(dialogue["id"], name, messages, replies, labels, sources))
    return contexts


def gain_of(context: Context, scores: Sequence[float]) -> float:
    """The label of the reply that scores best, less the mean label. Ties share."""
    labels = np.array(context.labels)
    return float(labels[np.array(scores) == max(scores)].mean() - labels.mean())


def summarise(contexts: Sequence[Context], gains: Sequence[float]) -> list[Estimate]:
    """The mean gain of each set, and then the mean of those. The intervals are over contexts."""
    sets = np.array([context.set for context in contexts])
    parts = [np.array(gains)[sets == name] for name in SETS]
    error = np.linalg.norm([stats.sem(part) for part in parts]) / len(SETS)
    overall = Estimate(float(np.mean([part.mean() for part in parts])), 1.96 * float(error))
    return [*map(estimate, parts), overall]
