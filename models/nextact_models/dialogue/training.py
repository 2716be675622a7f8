"""What a training is asked to do, and what it says meanwhile. Fronts import this without torch."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from nextact_models.dialogue.objective import Objective

Algorithm = Literal[
    "bottleneck",
    "bottleneck-rollouts",
    "fitted-q",
    "heuristic",
    "supervised",
    "q-learning",
    "q-function",
    "reinforce",
    "reinforce-critic",
    "state-abstraction",
]
AbstractionKind = Literal["auto", "learned", "factored", "kmeans", "acts", "features"]


class TrainingConfig(Struct, frozen=True, kw_only=True):
    algorithm: Algorithm = "bottleneck"
    abstraction: AbstractionKind = "auto"
    state_features: tuple[str, ...] = ()
    """The request features whose values are the abstract state. Naming any implies "features"."""
    objective: Objective = Objective()
    encoder: str | None = None
    """A hub name or a folder. None is the static table."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.abstraction == "features" and not self.state_features:
            raise ValueError('the "features" abstraction needs at least one name in state_features')
        if self.state_features and self.abstraction not in ("auto", "features"):
            raise ValueError(f'state_features cannot be used with "{self.abstraction}"')


class Progress(Struct, frozen=True):
    stage: str
    fraction: float
    """Of the whole training, from 0 to 1."""


def stage(name: str, start: float, end: float) -> Callable[[float], Progress]:
    """Places the fraction of one stage that is done within the whole."""
    return lambda fraction: Progress(name, start + (end - start) * fraction)


class NothingToLearn(Exception):
    """The log cannot teach a policy anything. The message tells the user what is missing."""
