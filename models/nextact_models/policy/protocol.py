"""What the service asks of a policy."""

from collections.abc import Sequence
from typing import Protocol

from nextact_models.dialogue.situation import Choice, Situation


class Policy(Protocol):
    def choose(self, situations: Sequence[Situation], exploration: Sequence[float]) -> list[Choice]:
        """A choice for each situation, which must have an eligible candidate.

        `exploration[i]` is the most probability that may go to candidates other than the best.
        """
        ...
