"""Scores a policy on fresh dialogues, as a share of best: 0 is random play and 1 the best play."""

from collections.abc import Callable, Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple

from nextact_models.dialogue.situation import Situation
from nextact_models.policy.protocol import Policy
from nextact_service.demo.world import World, at_best, at_random, play

_REFERENCE_DIALOGUES = 3000
_EXAM_SEEDS = 1_000_000

Chances = Callable[[Situation], Sequence[float]]


class Exam(NamedTuple):
    kind: type[World]
    seed: int
    dialogues: int = 500

    def sit(self, choose: Callable[[Situation], int], age: int) -> float:
        """Users have the habits that they had after `age` dialogues. Early exams are short."""

        def chances(situation: Situation) -> list[float]:
            chosen = choose(situation)
            return [float(index == chosen) for index in range(len(situation.candidates))]

        count = min(self.dialogues, age // 2)
        worth = _mean_worth(self.kind(_EXAM_SEEDS + self.seed), chances, count, age)
        return self._share(worth, age)

    def sit_together(self, policy: Policy, age: int) -> float:
        """The same without a server. The dialogues run side by side, so that turns are batched."""
        worlds = [self.kind(_EXAM_SEEDS * (self.seed + 1) + each) for each in range(self.dialogues)]
        for world in worlds:
            world.dialogues = age - 1
        going, total = {world: world.reset()[0] for world in worlds}, 0.0
        while going:
            choices = policy.choose(list(going.values()), [0.0] * len(going))
            for world, choice in zip(list(going), choices, strict=True):
                chosen = choice.probabilities.index(max(choice.probabilities))
                going[world], worth, ended, *_ = world.step(chosen)
                total += worth
                if ended:
                    del going[world]
        return self._share(total / self.dialogues, age)

    def _share(self, worth: float, age: int) -> float:
        low, high = _references(self.kind, age > self.kind.changes_after)
        return (worth - low) / (high - low)


@cache
def _references(kind: type[World], changed: bool) -> tuple[float, float]:
    world, age = kind(0), kind.changes_after + changed
    low, high = (
        _mean_worth(world, each, _REFERENCE_DIALOGUES, age) for each in (at_random, at_best(world))
    )
    return low, high


def _mean_worth(world: World, chances: Chances, dialogues: int, age: int) -> float:
    def worth() -> float:
        world.dialogues = age - 1
        return play(world, chances)[1]

    return fmean(worth() for _ in range(dialogues))
