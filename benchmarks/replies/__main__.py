"""Day one, and import-and-train, through HTTP on default settings, each beside its peer."""

import argparse
import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.replies.peers import WABBITS, cross_encoder_scores
from benchmarks.replies.sets import SETS, Context, gain_of, read_contexts, summarise
from benchmarks.server import serving, train, wait_settled

FOLDS = 5
_DEADLINE_MS = 10_000
"""So that a busy machine changes no choice."""

Scores = list[list[float]]


def served_scores(
    taught: Sequence[Context], asked: Sequence[Context], **settings: object
) -> Scores:
    """What a new server prefers, after it has imported and trained on the taught contexts."""
    with serving(deadline_ms=_DEADLINE_MS, **settings) as client:
        if taught:
            lines = "\n".join(json.dumps(_as_dialogue(context)) for context in taught)
            client.post("/v1/dialogues", content=lines).raise_for_status()
            if (training := train(client))["status"] != "succeeded":
                raise RuntimeError(f"the training did not succeed: {training}")
            wait_settled(client)
        answers = [
            client.post(
                "/v1/select",
                json={
                    "messages": context.messages,
                    "candidates": context.replies,
                    "explore": False,
                    "dry_run": True,
                },
            )
            .raise_for_status()
            .json()
            for context in asked
        ]
    if reasons := {answer["fallback"] for answer in answers} - {None}:
        raise RuntimeError(f"some answers were not the policy's: {reasons}")
    return [[score["value"] for score in answer["scores"]] for answer in answers]


def _as_dialogue(context: Context) -> dict[str, object]:
    pairs = zip(context.replies, context.labels, strict=True)
    candidates = [{"text": reply, "label": label} for reply, label in pairs]
    last = {"role": "assistant", "candidates": candidates}
    return {"id": context.id, "messages": [*context.messages, last]}


def cross_validate(
    contexts: Sequence[Context],
    learn: Callable[[Sequence[Context], Sequence[Context]], Scores],
    seed: int,
) -> Scores:
    """Each context's scores, from a learner that was taught the other folds of all three sets."""
    folds = np.random.default_rng(seed).permutation(len(contexts)) % FOLDS
    scores: dict[int, list[float]] = {}
    for fold in range(FOLDS):
        taught, asked = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        answers = learn([contexts[i] for i in taught], [contexts[i] for i in asked])
        scores.update(zip(asked.tolist(), answers, strict=True))
    return [scores[index] for index in range(len(contexts))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the three sets")
    parser.add_argument("--seed", type=int, default=1, help="deals the folds")
    parser.add_argument("--encoder", help="a transformer to serve with; the peers are left out")
    parser.add_argument("--only", choices=("day-one", "trained"))
    arguments = parser.parse_args()
    contexts = read_contexts(arguments.data)

    def show(name: str, tried: dict[str, Scores]) -> None:
        """Prints the best of the settings that were tried."""
        rows = {
            setting: summarise(contexts, list(map(gain_of, contexts, scores, strict=True)))
            for setting, scores in tried.items()
        }
        best = max(rows, key=lambda setting: rows[setting][-1].mean)
        print(
            f"{name:24}", *(f"{each:.2f}".rjust(17) for each in rows[best]), f" {best}", flush=True
        )

    print(" " * 24, *(name.rjust(17) for name in (*SETS, "mean")))
    served = partial(served_scores, **({"encoder": arguments.encoder} if arguments.encoder else {}))
    day_one, trained = arguments.only != "trained", arguments.only != "day-one"
    if day_one:
        show("day one: nextact", {"": served([], contexts)})
    if day_one and not arguments.encoder:
        show("  longest reply", {"": [list(map(len, context.replies)) for context in contexts]})
        show("  cross-encoder", {f"last {n}": cross_encoder_scores(contexts, n) for n in (1, 3)})
    if trained:
        show("trained: nextact", {"": cross_validate(contexts, served, arguments.seed)})
    if trained and not arguments.encoder:
        tried = {
            str(each): cross_validate(contexts, each.scores, arguments.seed) for each in WABBITS
        }
        show("  Vowpal Wabbit", tried)


if __name__ == "__main__":
    main()
