"""The policies that exist before any training."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nextact_models.dialogue.situation import Candidate, Choice, Situation
from nextact_models.policy.exploration import spread
from nextact_models.policy.protocol import Policy
from nextact_models.policy.scorer import Scorer

FILES = Path(__file__).parent / "files"

BUILT_IN = ("starter", "confidence", "first", "random")


@dataclass(frozen=True)
class Rule:
    """A fixed policy. It never explores: it splits evenly among the candidates that tie."""

    values: Callable[[Sequence[Candidate]], list[float]]

    def choose(self, situations: Sequence[Situation], exploration: Sequence[float]) -> list[Choice]:
        choices = []
        for situation in situations:
            values = self.values(situation.candidates)
            probabilities = spread(situation.candidates, values, 0.0)
            choices.append(Choice(values, [0.0] * len(values), probabilities))
        return choices


def _by_confidence(candidates: Sequence[Candidate]) -> list[float]:
    """A candidate without a confidence comes after those that have one."""
    lowest = min((each.confidence for each in candidates if each.confidence is not None), default=1)
    missing = min(0.0, lowest - 1.0)
    return [missing if each.confidence is None else each.confidence for each in candidates]


def _by_position(candidates: Sequence[Candidate]) -> list[float]:
    return [float(-index) for index in range(len(candidates))]


def _alike(candidates: Sequence[Candidate]) -> list[float]:
    """Chance never picks a candidate that must not be explored, unless there is no other."""
    return [0.0 if each.explore else -1.0 for each in candidates]


_RULES = {"confidence": _by_confidence, "first": _by_position, "random": _alike}


@cache
def load_starter() -> Scorer:
    manifest = json.loads((FILES / "starter.json").read_text())
    return Scorer.from_files((FILES / "starter.safetensors").read_bytes(), manifest)


def load_builtin(name: str) -> Policy:
    return load_starter() if name == "starter" else Rule(_RULES[name])
