"""What the simulator adds to fitted Q, and what the Kalman filter adds to both.

python -m benchmarks.worlds.ablation [WORLD ...] [--seeds 5] [--sizes 200 500 1000]

Both versions are trained on the first 70% of the dialogues, in which a bot that is right a fifth of
the time otherwise plays at random. With KTD, each then serves the rest and learns from them online,
as it would until the next training is due. Several worlds are pooled.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np
import torch

from benchmarks.intervals import estimate
from benchmarks.worlds.catalogue import WORLDS
from benchmarks.worlds.exam import Exam
from nextact_models.algorithms.material import completed
from nextact_models.algorithms.registry import ALGORITHMS
from nextact_models.algorithms.training import prepare
from nextact_models.dialogue.history import Change, Dialogue
from nextact_models.dialogue.objective import Objective
from nextact_models.dialogue.situation import Situation
from nextact_models.dialogue.training import TrainingConfig
from nextact_models.online.learner import Learner
from nextact_models.policy.scorer import Scorer
from nextact_service.demo.world import World, at_best, play

FIRST_SEED = 100

_SKILL = 0.2
_LATER_SEEDS = 10_000
_TRAINED_SHARE = 0.7
_REPLAYED, _PUBLISH_EVERY = 400, 10
_COMPARED = (
    ("bottleneck", "fitted-q"),
    ("fitted-q + KTD", "fitted-q"),
    ("bottleneck + KTD", "bottleneck"),
)


def logged(world: World, count: int) -> list[Dialogue]:
    best = at_best(world)

    def chances(situation: Situation) -> list[float]:
        return [_SKILL * p + (1 - _SKILL) / len(situation.candidates) for p in best(situation)]

    return [play(world, chances)[0] for _ in range(count)]


def trained(log: Sequence[Dialogue], seed: int) -> dict[str, Scorer]:
    material = completed(prepare(log, TrainingConfig(seed=seed)))[0]
    return {
        name: completed(ALGORITHMS[name](material)).scorer for name in ("fitted-q", "bottleneck")
    }


def with_ktd(scorer: Scorer, seen: Sequence[Dialogue], world: World, size: int) -> Scorer:
    """Serves the world, and learns from it, until it has had `size` dialogues."""
    learner = Learner(scorer, Objective())
    learner.replay(seen[-_REPLAYED:], sum(len(each.turns) for each in seen))
    world.dialogues, served = len(seen), scorer
    while world.dialogues < size:
        if world.dialogues % _PUBLISH_EVERY == 0:
            served = scorer.with_online(learner.publish())
        dialogue = play(world, partial(_exploring, served))[0]
        learner.learn([Change(Dialogue(id=dialogue.id, turns=()), dialogue)])
    return scorer.with_online(learner.publish())


def _exploring(scorer: Scorer, situation: Situation) -> list[float]:
    return scorer.choose([situation], [1.0])[0].probabilities


def variants(kind: type[World], size: int, seed: int) -> Iterator[tuple[str, Scorer]]:
    log = logged(kind(seed), int(_TRAINED_SHARE * size))
    for name, scorer in trained(log, seed).items():
        yield name, scorer
        yield f"{name} + KTD", with_ktd(scorer, log, kind(seed + _LATER_SEEDS), size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", metavar="WORLD", default=["help-desk"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 500, 1000])
    arguments = parser.parse_args()
    if unknown := set(arguments.worlds) - set(WORLDS):
        parser.error(f"no such world: {', '.join(unknown)}")
    torch.set_num_threads(1)
    sizes, seeds = arguments.sizes, range(FIRST_SEED, FIRST_SEED + arguments.seeds)
    scores: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for world, seed, size in product(arguments.worlds, seeds, sizes):
        for name, scorer in variants(WORLDS[world], size, seed):
            score = Exam(WORLDS[world], seed, 200).sit_together(scorer, size)
            scores[name][size].append(score)
            print(f"{world}, seed {seed}, {size}, {name}: {score:.2f}", flush=True)
    for better, worse in _COMPARED:
        for size in sizes:
            gains = np.subtract(scores[better][size], scores[worse][size])
            scores[f"{better}, less {worse}"][size] = gains.tolist()
    print("| learner | " + " | ".join(f"{size:,}" for size in sizes) + " |")
    print("|---" * (1 + len(sizes)) + "|")
    for name, row in scores.items():
        print(f"| {name} | " + " | ".join(f"{estimate(row[size]):.2f}" for size in sizes) + " |")


if __name__ == "__main__":
    main()
