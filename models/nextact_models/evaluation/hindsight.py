"""Whether a live version should be taken back, now that real outcomes have come in.

A version that learned from false feedback passes every check on that feedback. What gives it away
is that it expects far more of its dialogues than they bring. For any way of playing, a sound Q has

    E Σ_t γᵗ (Q(s_t, a_t) − r_t − γ max_a Q(s_t+1, a)) = 0

so an earlier version can be tested on the same dialogues. If users have simply changed, it is as
wrong as the live one, and going back would not help.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nextact_models.dialogue.history import Dialogue
from nextact_models.evaluation.comparison import difference
from nextact_models.evaluation.episodes import Doubles
from nextact_models.evaluation.intervals import Estimate
from nextact_models.evaluation.outcomes import Moments, Outcome, objective_metric
from nextact_models.policy.scorer import Scorer

FEWEST = 20

_ALPHA = 0.001
_GROSS = 0.5
"""In typical outcomes. Smaller errors are for the online learner and the next training to mend."""


class Hindsight(NamedTuple):
    """Means over dialogues, in reward units."""

    error: Estimate
    """What the version expected of the replies that were sent, less what they brought."""
    regret: Estimate
    """What it expected of its own best play, less what the replies brought."""
    unit: float

    @classmethod
    def of(cls, version: Scorer, dialogues: Sequence[Dialogue]) -> Hindsight:
        stick, errors, regrets = version.yardstick, [], []
        ratings = [stick.of_rating(each.rating) for each in dialogues if each.rating is not None]
        usual = float(np.mean(ratings)) if ratings else 0.0
        situations = [turn.situation for each in dialogues for turn in each.turns]
        choices = iter(version.choose(situations, [0.0] * len(situations)))
        for dialogue in dialogues:
            brought = stick.scale * (
                usual if dialogue.rating is None else stick.of_rating(dialogue.rating)
            )
            forgone = best = 0.0
            steps = [(turn, next(choices)) for turn in dialogue.turns]
            for count, (turn, choice) in enumerate(reversed(steps)):
                discount = stick.discount if count else 1.0
                best = float(np.dot(choice.values, choice.probabilities))
                brought = stick.scale * stick.of_turn(turn) + discount * brought
                forgone = best - choice.values[turn.sent or 0] + discount * forgone
            errors.append(best - forgone - brought)
            regrets.append(best - brought)
        return cls(_mean(np.array(errors)), _mean(np.array(regrets)), stick.scale)

    @property
    def overpromised(self) -> bool:
        return _is_gross(self.error, self.unit)

    def vindicates(self, live: Hindsight) -> bool:
        """It foresaw how these dialogues would go, and knows of a much better way."""
        return abs(self.error.value) < live.error.value / 3 and _is_gross(self.regret, self.unit)


def is_judgeable(dialogue: Dialogue) -> bool:
    """It ended, and each of its turns led to the next."""
    *earlier, last = dialogue.turns
    whole = all(turn.successor == number for number, turn in enumerate(earlier, 1))
    choosable = all(any(c.eligible for c in turn.situation.candidates) for turn in dialogue.turns)
    return dialogue.ended and whole and choosable and last.sent is not None


def has_fallen(version: Scorer, served: Sequence[Dialogue], logged: Sequence[Dialogue]) -> bool:
    """Whether it does much worse than the very log that it learned from."""
    objective = version.yardstick.objective
    before, after = (
        Moments.of(Outcome.of(d, objective) for d in each) for each in (logged, served)
    )
    fall = difference([(before, after)], objective_metric(objective, labels_only=False))
    return fall is not None and _is_gross(fall, version.yardstick.scale)


def _is_gross(estimate: Estimate, unit: float) -> bool:
    value, low, _ = estimate.once(_ALPHA)
    return (value or 0) > _GROSS * unit and (low is None or low > _GROSS * unit / 2)


def _mean(values: Doubles) -> Estimate:
    count = len(values)
    return Estimate(float(values.mean()), float(values.std(ddof=1)) / count**0.5, count - 1, count)
