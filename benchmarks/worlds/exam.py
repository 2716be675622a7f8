"""Scores a policy on fresh dialogues, as a share of best: 0 is random play and 1 the best play."""

from collections.abc import Callable, Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple

from nextact_models.dialogue.situation import Situation
from nextact_service.demo.world import World, at_best, at_random, play

_REFERENCE_DIALOGUES = 3000
_EXAM_SEEDS = 1_000_000

Chances = Callable[[Situation], Sequence[float]]


class Exam(NamedTuple):
    kind: type[World]
    seed: int
    dialogues: int = 500

    def sit(self, choose: Callable[[Situation], int], age: int) -> float:
        """Users have the habits that they had after `age` dialogues."""

        def chances(situation: Situation) -> list[float]:
            chosen = choose(situation)
            return [float(index == chosen) for index in range(len(situation.candidates))]

        worth = _mean_worth(self.kind(_EXAM_SEEDS + self.seed), chances, self.dialogues, age)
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
