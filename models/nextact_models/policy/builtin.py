"""The policies that exist before any training."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from nextact_models.dialogue.situation import Candidate, Choice, Situation
from nextact_models.policy.exploration import spread
from nextact_models.policy.protocol import Policy
from nextact_models.policy.scorer import Scorer
from nextact_models.policy.weights import FIRST
from nextact_models.text.meaning import SHARED_SPACE, load_encoder

FILES = Path(__file__).parent / "files"

_LIKENESS = (0.15, 0.05, 0.05, 0.0, -0.2, -0.2, 0.0, -0.1, 0.0, 0.0, 0.0, 0.0)
"""What an encoder that we know nothing about adds to Q: for being on topic, but not a copy."""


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


def load_starter(encoder: str | None = None) -> Scorer:
    """Raises `EncoderUnavailable` if the encoder cannot be loaded."""
    return _starter(encoder)


@cache
def _starter(encoder: str | None) -> Scorer:
    name = load_encoder(encoder).name
    shared = name.startswith(SHARED_SPACE)
    path = FILES / ("transformer-starter" if shared else "starter")
    manifest = json.loads(path.with_suffix(".json").read_bytes())
    manifest |= {"encoder": name, "encoder_setting": encoder}
    starter = Scorer.from_files(path.with_suffix(".safetensors").read_bytes(), manifest)
    if shared or encoder is None:
        return starter
    likeness = np.zeros((len(_LIKENESS), FIRST + 1), np.float32)
    likeness[:, FIRST] = _LIKENESS
    blocks = {**starter.weights.blocks, "reply_likeness": likeness}
    return Scorer(replace(starter.weights, blocks=blocks))


def load_builtin(name: str, encoder: str | None = None) -> Policy:
    return load_starter(encoder) if name == "starter" else Rule(_RULES[name])
