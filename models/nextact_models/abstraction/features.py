"""The caller's own abstraction: a state for each combination of some request features."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
from msgspec import Struct

from nextact_models.dialogue.situation import Situation
from nextact_models.dialogue.training import NothingToLearn
from nextact_models.simulator.experience import Inputs
from nextact_models.text.arrays import Floats, Ints
from nextact_models.text.reading import Reading

_MOST_STATES = 127
_FEWEST_EPISODES = 3
"""A rarer combination teaches nothing, and might identify a user."""
_MOST_NUMBERS = 8
_LONGEST_VALUE = 60


class ByFeatures(Struct, frozen=True, tag="features", dict=True):
    """The last state, "other", takes the combinations that were rare or unseen."""

    kind: ClassVar[str] = "features"

    cuts: dict[str, list[float]]
    """Each feature's quartiles, if it is a number with many values."""
    names: list[str]

    @classmethod
    def of(
        cls, features: Sequence[str], situations: Sequence[Situation], episodes: Ints
    ) -> ByFeatures:
        cuts = {name: _cuts(name, situations) for name in features}
        seen = zip((_name(cuts, each) for each in situations), episodes.tolist(), strict=True)
        counts = Counter(name for name, _ in dict.fromkeys(seen)).most_common(_MOST_STATES)
        return cls(cuts, [*(name for name, count in counts if count >= _FEWEST_EPISODES), "other"])

    @property
    def factors(self) -> Floats:
        return np.eye(len(self.names), dtype=np.float32)

    def assign(self, situations: Sequence[Situation]) -> Ints:
        numbers, other = self._numbers, len(self.names) - 1
        return np.array([numbers.get(_name(self.cuts, each), other) for each in situations])

    def classify(self, reading: Reading, states: Inputs | None = None) -> Ints:
        return self.assign(reading.situations)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}


def _cuts(name: str, situations: Sequence[Situation]) -> list[float]:
    values = [each.features[name] for each in situations if each.features and name in each.features]
    if not values:
        raise NothingToLearn(f"no logged request has the feature {name!r} of state_features")
    numbers = [float(each) for each in values if not isinstance(each, str | bool)]
    if len(set(numbers)) <= _MOST_NUMBERS:
        return []
    return sorted(set(np.quantile(numbers, (0.25, 0.5, 0.75), method="nearest").tolist()))


def _name(cuts: Mapping[str, Sequence[float]], situation: Situation) -> str:
    parts = []
    for name, bounds in cuts.items():
        value = (situation.features or {}).get(name, "")
        if isinstance(value, str | bool):
            parts.append(f"{name}={str(value)[:_LONGEST_VALUE]}")
        elif not bounds:
            parts.append(f"{name}={value:.12g}")
        elif place := bisect_right(bounds, value):
            parts.append(f"{name}>={bounds[place - 1]:.12g}")
        else:
            parts.append(f"{name}<{bounds[0]:.12g}")
    return "/".join(parts)
