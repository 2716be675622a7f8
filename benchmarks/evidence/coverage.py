"""How often off-policy intervals cover the true value, in worlds where it can be played out.

The simulator is trained once for each world, on a log of its own. Every run then draws a fresh
log, as an evaluation of a version on the dialogues that came after its training does.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.worlds.retention import Retention
from benchmarks.worlds.router import Router
from benchmarks.worlds.showroom import Showroom
from benchmarks.worlds.tailor import Tailor
from nextact_models.algorithms.material import completed
from nextact_models.algorithms.training import train
from nextact_models.dialogue.history import Dialogue
from nextact_models.dialogue.objective import Objective
from nextact_models.dialogue.situation import Choice, Situation
from nextact_models.dialogue.training import TrainingConfig
from nextact_models.evaluation.episodes import Episodes
from nextact_models.evaluation.intervals import Interval
from nextact_models.evaluation.offpolicy import always, appraise
from nextact_models.evaluation.outcomes import mean_objective
from nextact_service.demo.help_desk import HelpDesk
from nextact_service.demo.world import World, at_best, play

WORLDS: dict[str, Callable[[int], World]] = {
    "help-desk": HelpDesk,
    "router": Router,
    "tailor": Tailor,
    "showroom": Showroom,
    "retention": Retention,
}
_ESTIMATORS = ("doubly_robust", "self_normalised", "importance", "simulator", "per_turn")
_LOGGED_SKILL = 0.6
_SKILLS = (1.0, 0.8, 0.3, 0.0)


@dataclass
class Skilled:
    """Plays the best move with this chance, and otherwise at random."""

    skill: float
    best: dict[int, Sequence[float]]
    """The best play in each logged situation, which only the world knew."""

    def chances(self, best: Sequence[float]) -> list[float]:
        return [self.skill * each + (1 - self.skill) / len(best) for each in best]

    def choose(self, situations: Sequence[Situation], _: Sequence[float]) -> list[Choice]:
        return [Choice([], [], self.chances(self.best[id(each)])) for each in situations]

    def play(self, make: Callable[[int], World], seed: int, count: int) -> list[Dialogue]:
        world = make(seed)

        def probabilities(situation: Situation) -> list[float]:
            self.best[id(situation)] = at_best(world)(situation)
            return self.chances(self.best[id(situation)])

        dialogues = []
        for number in range(count):
            # Some worlds change as they age, and the truth must be of the world that was logged.
            world.dialogues = 0
            dialogue = play(world, probabilities)[0]
            dialogues.append(
                Dialogue(id=str(number), turns=dialogue.turns, rating=dialogue.rating, ended=True)
            )
        return dialogues


def measure(name: str, size: int, seeds: range) -> None:
    make = WORLDS[name]
    log = Skilled(_LOGGED_SKILL, {}).play(make, seeds.start - 1, size)
    model = completed(train(log, TrainingConfig(), None)).scorer
    truths = [
        mean_objective(Skilled(skill, {}).play(make, seeds.start - 2, 20 * size), Objective()).value
        for skill in _SKILLS
    ]
    found: dict[tuple[int, str], list[Interval]] = defaultdict(list)
    for seed in seeds:
        logger = Skilled(_LOGGED_SKILL, {})
        episodes = Episodes.of(logger.play(make, seed, size), Objective(), labels_only=False)
        policies = [always(Skilled(skill, logger.best)) for skill in _SKILLS]
        for target, each in enumerate(completed(appraise(episodes, policies, always(model)))):
            for estimator in each.estimates:
                found[target, estimator].append(each.interval(estimator))
    for target, (skill, truth) in enumerate(zip(_SKILLS, truths, strict=True)):
        cells = [_cell(found[target, estimator], truth) for estimator in _ESTIMATORS]
        print(f"| {name} | {skill:g} | {truth:.2f} |", " | ".join(cells), "|", flush=True)


def _cell(runs: list[Interval], truth: float) -> str:
    """The share of intervals that cover, their median half width, and the estimates' mean error."""
    if not runs:
        return "no number"
    bias = f"off by {np.mean([each.value for each in runs]) - truth:+.2f}"
    if not (given := [each for each in runs if each.low is not None]):
        return f"no interval, {bias}"
    _, lows, highs = np.array(given).T
    covered = np.sum((lows <= truth) & (truth <= highs))
    return f"{covered}/{len(given)}, ±{np.median(highs - lows) / 2:.2f}, {bias}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=list(WORLDS), help=", ".join(WORLDS))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--dialogues", type=int, default=400)
    parser.add_argument("--seed", type=int, default=100_000)
    arguments = parser.parse_args()
    print("| world | skill | truth |", " | ".join(_ESTIMATORS), f"|\n{'|---' * 8}|")
    for name in arguments.worlds:
        measure(name, arguments.dialogues, range(arguments.seed, arguments.seed + arguments.runs))


if __name__ == "__main__":
    main()
