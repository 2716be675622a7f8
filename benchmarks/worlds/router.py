"""Numeric features, routes and costs: which tool or model should handle a question?

The text says nothing. `clarity` and `difficulty` come as features, beside two that do not matter.
Clarifying and searching cost a little now and pay off in the answer. Whether a search was made
shows only in the history. The small model is enough for easy questions.
"""

import math
from collections.abc import Sequence
from functools import cache

from nextact_models.dialogue.situation import Candidate, Features
from nextact_service.demo.world import Reaction, World

_COSTS = {"clarify": 0.2, "search": 0.5, "small": 0.1, "large": 3.0, "canned": 0.0}
_PRIZE = 10.0
_GAINS = range(10, 41, 5)
_GIVES_UP = 0.04
_MOST_TURNS = 8
_SAYS = ("I have a question.", "Can you help with this?", "Here is some more.", "Any news?")


class Router(World):
    def begin(self) -> str:
        self.clarity = self.rng.randrange(60)
        self.difficulty = self.rng.randrange(100)
        self.searched = False
        self.tenure = self.rng.randrange(2000)
        self.channel = self.rng.choice(("web", "app", "email"))
        return self.rng.choice(_SAYS[:2])

    def features(self) -> Features:
        return {
            "clarity": self.clarity / 100,
            "difficulty": self.difficulty / 10,
            "tenure_days": self.tenure,
            "channel": self.channel,
        }

    def offer(self) -> list[str]:
        return list(_COSTS)

    def word(self, move: str) -> Candidate:
        return Candidate(source=move, cost=_COSTS[move])

    def react(self, move: str) -> Reaction:
        if move not in ("clarify", "search"):
            chance = _success(move, self.clarity, self.difficulty, self.searched)
            return Reaction(None, 4.0, reward=_PRIZE * (self.rng.random() < chance))
        if self.turn >= _MOST_TURNS or self.rng.random() < _GIVES_UP:
            return Reaction(None, 2.0)
        if move == "search":
            self.searched = True
        else:
            self.clarity = min(self.clarity + self.rng.choice(_GAINS), 100)
        return Reaction(self.rng.choice(_SAYS[2:]), 2.0)

    def prefer(self) -> Sequence[str]:
        values = _values(self.clarity, self.difficulty, self.searched, self.turn)
        return sorted(values, key=values.__getitem__, reverse=True)


def _success(move: str, clarity: int, difficulty: int, searched: bool) -> float:
    understood = 1 / (1 + math.exp((55 - clarity) / 8))
    able = {"large": 0.95, "small": 1 / (1 + math.exp((difficulty - 50) / 8)), "canned": 0.1}
    return understood * able[move] * (1.0 if searched else 0.4)


@cache
def _values(clarity: int, difficulty: int, searched: bool, turn: int) -> dict[str, float]:
    """Each move's exact value, by dynamic programming."""

    def after(clarity: int, searched: bool) -> float:
        if turn + 1 >= _MOST_TURNS:
            return 0.0
        later = _values(min(clarity, 100), difficulty, searched, turn + 1)
        return (1 - _GIVES_UP) * max(later.values())

    values = {
        move: _PRIZE * _success(move, clarity, difficulty, searched)
        for move in ("small", "large", "canned")
    }
    values["search"] = after(clarity, True)
    values["clarify"] = sum(after(clarity + gain, searched) for gain in _GAINS) / len(_GAINS)
    return {move: value - _COSTS[move] for move, value in values.items()}
