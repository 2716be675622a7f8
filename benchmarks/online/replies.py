"""One pass over people's labels, in which only the chosen reply's label is revealed."""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.intervals import estimate
from benchmarks.online.choosers import WABBITS, Round, served_choices
from benchmarks.replies.sets import SETS, Context, read_contexts

_FIRST_SEED = 100


def _rounds(contexts: Sequence[Context], seed: int, *, with_sources: bool) -> list[Round]:
    chance, rounds = random.Random(seed), []
    for context in chance.sample(contexts, len(contexts)):
        sources = context.sources if with_sources else [None] * len(context.replies)
        offered = list(zip(context.replies, sources, context.labels, strict=True))
        chance.shuffle(offered)
        rounds.append(Round(context.messages, *zip(*offered, strict=True)))
    return rounds


def _gain(rounds: Sequence[Round], chosen: Sequence[int]) -> float:
    pairs = zip(rounds, chosen, strict=True)
    return fmean(each.labels[index] - fmean(each.labels) for each, index in pairs)


def _print_row(name: str, gains: Sequence[Sequence[float]]) -> None:
    """`gains` has a row for each set and a column for each seed."""
    cells = [f"{estimate(runs):.3f}" for runs in (*gains, np.mean(gains, axis=0))]
    print(f"| {name} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the three sets")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    seeds = range(_FIRST_SEED, _FIRST_SEED + arguments.seeds)
    contexts = read_contexts(arguments.data)
    by_set = [[each for each in contexts if each.set == name] for name in SETS]

    played: dict[str, list[list[Round]]] = {}
    gains: dict[str, list[float]] = {}
    print("| gain |", " | ".join(SETS), "| mean |\n" + "|---" * (len(SETS) + 2) + "|")
    for task, with_sources in (("with sources", True), ("text only", False)):
        passes = [
            [_rounds(own, seed, with_sources=with_sources) for seed in seeds] for own in by_set
        ]
        # A set that names no sources is the same in both tasks, and is played once.
        for name, runs in zip(SETS, passes, strict=True):
            if played.get(name) != runs:
                played[name] = runs
                gains[name] = [_gain(rounds, served_choices(rounds)) for rounds in runs]
        ours = list(gains.values())
        _print_row(f"nextact, {task}", ours)
        peers = np.array(
            [
                [
                    [_gain(rounds, peer.choices(rounds, seed)) for seed, rounds in enumerate(runs)]
                    for runs in passes
                ]
                for peer in WABBITS
            ]
        )
        _print_row("Vowpal Wabbit, its best setting", peers[peers.mean(axis=(1, 2)).argmax()])
        best_for_set = peers.mean(axis=2).argmax(axis=0)
        _print_row("Vowpal Wabbit, its best for each set", peers[best_for_set, range(len(SETS))])


if __name__ == "__main__":
    main()
