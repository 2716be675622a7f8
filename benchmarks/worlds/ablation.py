"""What the simulator adds to fitted Q, and what the Kalman filter adds to both.

python -m benchmarks.worlds.ablation [WORLD] [--seeds 5]

All learners get the same log, in which a bot that is right a fifth of the time otherwise plays at
random. The versions are trained on its first 70%, as if the next training were just due. With KTD,
the online learner then follows the rest.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence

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

SIZES = (200, 500, 1000)
FIRST_SEED = 100

_SKILL = 0.2
_TRAINED_SHARE = 0.7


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


def with_ktd(scorer: Scorer, seen: Sequence[Dialogue], later: Sequence[Dialogue]) -> Scorer:
    learner = Learner(scorer, Objective())
    learner.replay(seen)
    learner.learn([Change(Dialogue(id=each.id, turns=()), each) for each in later])
    return scorer.with_online(learner.publish())


def variants(log: Sequence[Dialogue], seed: int) -> Iterator[tuple[str, Scorer]]:
    split = int(_TRAINED_SHARE * len(log))
    for name, scorer in trained(log[:split], seed).items():
        yield name, scorer
        yield f"{name} + KTD", with_ktd(scorer, log[:split], log[split:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("world", nargs="?", choices=WORLDS, default="help-desk")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    kind = WORLDS[arguments.world]
    scores: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for seed in range(FIRST_SEED, FIRST_SEED + arguments.seeds):
        log = logged(kind(seed), max(SIZES))
        for size in SIZES:
            for name, scorer in variants(log[:size], seed):
                scores[name][size].append(Exam(kind, seed, 200).sit_together(scorer, size))
                print(f"seed {seed}, {size}, {name}: {scores[name][size][-1]:.2f}", flush=True)
    print("| learner | " + " | ".join(f"{size:,}" for size in SIZES) + " |\n" + "|---" * 4 + "|")
    for name, row in scores.items():
        print(f"| {name} | " + " | ".join(f"{estimate(row[size]):.2f}" for size in SIZES) + " |")


if __name__ == "__main__":
    main()
