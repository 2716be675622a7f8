"""What every algorithm is given, and what it gives back."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nextact_models.abstraction.clusters import Clusters
from nextact_models.abstraction.factored import Factors
from nextact_models.algorithms.grouping import Grouping
from nextact_models.algorithms.transitions import Log
from nextact_models.dialogue.history import Dialogue
from nextact_models.dialogue.objective import Yardstick
from nextact_models.policy.scorer import Scorer
from nextact_models.simulator.experience import Experience
from nextact_models.simulator.lookahead import Lookahead
from nextact_models.text.arrays import Ints

_BORROWED = 3


@dataclass(frozen=True)
class Material:
    dialogues: Sequence[Dialogue]
    """Those that `log` holds."""
    yardstick: Yardstick
    labels: Scorer
    """The Supervised policy."""
    log: Log
    grouping: Grouping
    folds: Ints
    """Each turn's fold. A dialogue's turns share one."""
    rng: np.random.Generator

    @cached_property
    def experience(self) -> Experience:
        """The log's, where a turn logged without candidates has borrowed some from its pool."""
        needy = np.array([not turn.offered for turn in self.log.turns])
        return self.log.experience.lending(needy, self.grouping.states, _BORROWED, self.rng)

    @property
    def naming(self) -> Lookahead:
        """Names the abstract state, and leaves Q to the Scorer's own network."""
        abstraction = self.grouping.abstraction
        return Lookahead(
            abstraction, self.log.reader if isinstance(abstraction, Clusters | Factors) else None
        )


class Fitted(NamedTuple):
    scorer: Scorer
    report: dict[str, Any]
    """Entries for the training's report."""


Fit = Callable[[Material], Generator[float, None, Fitted]]
"""An algorithm. It yields the fraction done."""


def mapped[Done, Result, Step](
    work: Generator[Done, None, Result], step: Callable[[Done], Step]
) -> Generator[Step, None, Result]:
    """The same work, with its progress restated."""
    while True:
        try:
            yield step(next(work))
        except StopIteration as finished:
            result: Result = finished.value
            return result


def completed[Result](work: Generator[Any, None, Result]) -> Result:
    """The result of some work, for a caller that shows no progress."""
    while True:
        try:
            next(work)
        except StopIteration as finished:
            result: Result = finished.value
            return result
