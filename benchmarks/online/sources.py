"""Real replies, dealt at random to sources. The source alone decides the label."""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.intervals import estimate
from benchmarks.online.choosers import WABBITS, Round, served_choices
from benchmarks.replies.sets import Context, read_contexts

_MEANS = {f"source {number}": 2.0 + 0.4 * number for number in range(6)}
_NOISE = 0.8
_TURNS = 500


def _rounds(contexts: Sequence[Context], seed: int) -> list[Round]:
    chance, rounds = random.Random(seed), []
    for context in chance.sample(contexts, _TURNS):
        sources = chance.sample(list(_MEANS), len(_MEANS))
        labels = [min(max(round(chance.gauss(_MEANS[each], _NOISE)), 1), 5) for each in sources]
        replies = chance.sample(context.replies, len(sources))
        rounds.append(Round(context.messages, replies, sources, labels))
    return rounds


def _gain(rounds: Sequence[Round], chosen: Sequence[int]) -> float:
    """The chosen source's mean label, less that of all sources. The best is 1."""
    means = [_MEANS[each.sources[index]] for each, index in zip(rounds, chosen, strict=True)]
    return float(np.mean(means) - np.mean(list(_MEANS.values())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the three sets")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    contexts = [each for each in read_contexts(arguments.data) if len(each.replies) >= len(_MEANS)]
    runs = [_rounds(contexts, seed) for seed in range(arguments.seeds)]
    ours = [_gain(rounds, served_choices(rounds)) for rounds in runs]
    peers = [
        [_gain(rounds, peer.choices(rounds, seed)) for seed, rounds in enumerate(runs)]
        for peer in WABBITS
    ]
    print(f"Gain of nextact: {estimate(ours):.3f}")
    print(f"Gain of Vowpal Wabbit, its best setting: {estimate(max(peers, key=sum)):.3f}")


if __name__ == "__main__":
    main()
