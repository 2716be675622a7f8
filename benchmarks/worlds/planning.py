"""How much sooner the exact expectation reaches a return than sampled rollouts do.

python -m benchmarks.worlds.planning [WORLD] [--seeds 3]

Both train in one simulator, fitted to 1,000 dialogues. The rollouts' steps double until their
policy is within 0.05 of the exact one's share of best, and only that last run is timed.
"""

import argparse
import time

import torch

from benchmarks.intervals import estimate
from benchmarks.worlds.ablation import FIRST_SEED, logged
from benchmarks.worlds.catalogue import WORLDS
from benchmarks.worlds.exam import Exam
from nextact_models.algorithms.bottleneck import by_network, model_of
from nextact_models.algorithms.material import completed
from nextact_models.algorithms.training import prepare
from nextact_models.dialogue.training import TrainingConfig
from nextact_models.simulator.rollouts import fit_by_rollouts
from nextact_service.demo.world import World

_DIALOGUES = 1000
_CLOSE = 0.05
_STEPS = (25, 50, 100, 200, 400, 800, 1600)


def race(kind: type[World], seed: int) -> float:
    """How many times longer the rollouts took, in CPU time."""
    exam = Exam(kind, seed, 200)
    material = completed(prepare(logged(kind(seed), _DIALOGUES), TrainingConfig(seed=seed)))[0]
    start = time.process_time()
    model = completed(model_of(material))
    fitted = time.process_time()
    network = model.policy(model.simulator.solve())
    exact = time.process_time() - fitted
    goal = exam.sit_together(by_network(material, network, simulated=True).scorer, _DIALOGUES)
    print(f"seed {seed}: model {fitted - start:.1f} s; exact {goal:.2f} in {exact:.3f} s")
    for steps in _STEPS:
        start = time.process_time()
        network = completed(fit_by_rollouts(model, material.rng, steps))
        sampled = time.process_time() - start
        score = exam.sit_together(by_network(material, network, simulated=False).scorer, _DIALOGUES)
        print(f"  {steps} steps of rollouts: {score:.2f} in {sampled:.2f} s", flush=True)
        if score >= goal - _CLOSE:
            break
    return sampled / exact


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("world", nargs="?", choices=WORLDS, default="help-desk")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    seeds = range(FIRST_SEED, FIRST_SEED + arguments.seeds)
    ratios = [race(WORLDS[arguments.world], seed) for seed in seeds]
    print(f"the exact expectation is {estimate(ratios):.0f} times as fast")


if __name__ == "__main__":
    main()
