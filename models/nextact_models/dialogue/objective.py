"""What a dialogue is worth. Training, online learning and evidence all ask here."""

import heapq
import math
import sys
from collections.abc import Iterable, Sequence

from msgspec import Struct, structs

from nextact_models.dialogue.history import Dialogue, Turn

TIE_BREAK = 0.01
"""What the best label adds to a value, in typical outcomes, once many outcomes have come."""

_NEUTRAL = 3.0
_OFTEN, _EMPTIEST = 0.25, 0.02
_LARGEST = sys.float_info.max / 8


class Objective(Struct, frozen=True, kw_only=True):
    """worth = Σ (w_reward · reward − w_cost · cost) over turns  +  w_rating · (rating − 3) / 2"""

    reward: float = 1.0
    cost: float = 1.0
    rating: float = 1.0
    discount: float = 0.95
    """Used in learning alone. Reports are undiscounted."""

    def of_turn(self, turn: Turn) -> float:
        earned = _clip(self.reward * (turn.reward or 0.0), _LARGEST)
        return earned - _clip(self.cost * turn.cost, _LARGEST)

    def of_rating(self, rating: float) -> float:
        return self.rating * (rating - _NEUTRAL) / 2.0

    def of_label(self, label: float) -> float:
        """What a label is worth where labels are the objective: as much as a rating."""
        return (label - _NEUTRAL) / 2.0

    def has_outcome(self, dialogue: Dialogue) -> bool:
        """Whether it has a rating or a reward that counts. One such dialogue demotes labels."""
        if self.rating and dialogue.rating is not None:
            return True
        return bool(self.reward) and any(turn.reward for turn in dialogue.turns)


class Yardstick(Struct, frozen=True, kw_only=True):
    """The objective in the units that learning uses, calibrated on one log.

    Scaling makes learning the same whatever the unit of reward. Ratings are centred because a
    discount would otherwise favour hanging up on happy users and stalling unhappy ones. Rewards
    are not: a reward on every turn is a request for more turns.
    """

    objective: Objective = Objective()
    labels_only: bool = True
    """The log has no reward and no rating, so each reply is worth its label, less its cost."""
    scale: float = 1.0
    """The size of a typical outcome, in reward units. Learned values are multiples of it."""
    limit: float = 2.0
    """The most that one turn can count for, in reward units."""
    typical_rating: float = _NEUTRAL
    outcomes: int = 0
    """How many ratings, and rewards other than zero, the log has."""
    wins: float = 0.0
    """How many ratings it has, and rewards by `as_win`."""
    fullness: float = 1.0
    """Below 1 where few dialogues earn anything. Values are then small, and so must labels be."""

    @classmethod
    def of_log(cls, objective: Objective, dialogues: Iterable[Dialogue]) -> Yardstick:
        worths: list[float] = []
        ratings: list[float] = []
        rewards: list[float] = []
        count = 0
        for dialogue in dialogues:
            count += 1
            rewards.extend(objective.reward * turn.reward for turn in dialogue.turns if turn.reward)
            worths.extend(objective.of_turn(turn) for turn in dialogue.turns)
            if dialogue.rating is not None:
                ratings.append(dialogue.rating)
        rated = len(ratings) if objective.rating else 0
        outcomes = rated + sum(map(bool, rewards))
        yardstick = cls.of_feedback(objective, worths, ratings, labels_only=not outcomes)
        wins = rated + sum(map(yardstick.as_win, rewards))
        fullness = 1.0
        if outcomes and not rated:
            fullness = min(max(outcomes / count / _OFTEN, _EMPTIEST), 1.0)
        return structs.replace(yardstick, outcomes=outcomes, wins=wins, fullness=fullness)

    @classmethod
    def of_feedback(
        cls,
        objective: Objective,
        worths: Sequence[float],
        ratings: Sequence[float],
        *,
        labels_only: bool,
    ) -> Yardstick:
        """Calibrates on turns' `Objective.of_turn` and on dialogues' ratings."""
        typical = math.fsum(ratings) / len(ratings) if ratings else _NEUTRAL
        sizes = [abs(worth) for worth in (*worths, *map(objective.of_rating, ratings)) if worth]
        if ratings and objective.rating:
            # A rating's range is known beforehand, so it is never taken for an outlier.
            sizes += [abs(objective.rating)] * 3
        if not sizes:
            return cls(objective=objective, labels_only=labels_only, typical_rating=typical)
        # A size is believed once it has been seen three times: a rare jackpot is, a typo is not.
        believed = heapq.nlargest(3, sizes)[-1]
        shares = [min(size / believed, 2.0) for size in sizes]
        # Weighting sizes by their squares keeps many small costs from hiding the rare reward.
        share = math.fsum(s**3 for s in shares) / math.fsum(s**2 for s in shares)
        return cls(
            objective=objective,
            labels_only=labels_only,
            scale=1.0 if labels_only else believed * share,
            limit=max(2 * believed, 2.0) if labels_only else 2 * believed,
            typical_rating=typical,
        )

    @property
    def discount(self) -> float:
        """Zero for labels: summing them would pay a policy for stalling with pleasant replies."""
        return 0.0 if self.labels_only else self.objective.discount

    def of_worth(self, worth: float) -> float:
        """An amount in reward units, such as a candidate's weighted cost, in learning's units."""
        return _clip(worth, self.limit) / self.scale

    def of_turn(self, turn: Turn) -> float:
        return self.of_worth(self.objective.of_turn(turn))

    def as_win(self, reward: float) -> float:
        """From 0 to 1. Small change says little of how the real prize is won."""
        return max(0.0, min(reward / self.scale, 1.0)) ** 2

    def of_rating(self, rating: float) -> float:
        """What the terminal turn earns besides its own worth. A missing rating is not zero."""
        centre = self.objective.of_rating(self.typical_rating)
        return (self.objective.of_rating(rating) - centre) / self.scale


def label_weight(outcomes: int) -> float:
    """One or two outcomes tell no replies apart, so labels fade to a tie-break within ten."""
    return max(1 / (1 + outcomes**2), TIE_BREAK)


def _clip(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))
