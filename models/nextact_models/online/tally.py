"""What the outcomes so far say about their own size, and about those that are missing."""

import heapq
from typing import Self

import numpy as np
from msgspec import Struct

from nextact_models.dialogue.objective import Objective, Yardstick
from nextact_models.online.filters import Doubles, Linearised, Transition
from nextact_models.policy.slots import LEVEL, VALUE
from nextact_models.text.arrays import Ints

_SIZES_KEPT = 8
_BELIEVED_AFTER = 3
_PRIOR_RATINGS = 2.0
_MEMORY = 0.99
_LINE, _TRUST = [LEVEL, VALUE], 10.0


class Tally(Struct):
    labels_only: bool
    sizes: dict[int, float]
    """The largest worths, by turn."""
    rating_sum: float
    rating_count: float
    rated: bool = False
    outcomes: int = 0
    """How many rewards and ratings have come."""
    future: float = 0.0
    """What a turn's future has lately been worth."""
    continuing: float = 0.0
    """The share of turns that have lately had a successor."""

    @classmethod
    def start(cls, trained: Yardstick) -> Self:
        """A version that was trained on outcomes fixes their size and the ratings' centre."""
        if trained.labels_only:
            return cls(True, {}, _PRIOR_RATINGS * trained.typical_rating, _PRIOR_RATINGS)
        sizes = dict.fromkeys(range(_BELIEVED_AFTER), trained.limit / 2)
        weight = 1e9
        return cls(False, sizes, weight * trained.typical_rating, weight, outcomes=trained.outcomes)

    @property
    def is_sure_of_size(self) -> bool:
        return self.rated or len(self.sizes) >= _BELIEVED_AFTER

    def yardstick(self, objective: Objective) -> Yardstick:
        typical = self.rating_sum / self.rating_count
        ratings = [typical] if self.rated else []
        worths = heapq.nlargest(_BELIEVED_AFTER, self.sizes.values())
        return Yardstick.of_feedback(objective, worths, ratings, labels_only=self.labels_only)

    def note_worth(self, key: int, worth: float) -> None:
        self.sizes.pop(key, None)
        if worth:
            self.sizes[key] = abs(worth)
        if len(self.sizes) > _SIZES_KEPT:
            del self.sizes[min(self.sizes, key=self.sizes.__getitem__)]

    def note_rating(self, rating: float, replaced: float | None) -> None:
        self.rated = True
        self.rating_sum += rating - (replaced or 0.0)
        self.rating_count += replaced is None

    def note_future(self, future: float | None) -> None:
        """None: the dialogue ended."""
        self.future = _MEMORY * self.future + (1 - _MEMORY) * (future or 0.0)
        self.continuing = _MEMORY * self.continuing + (1 - _MEMORY) * (future is not None)


class RatingModel(Struct):
    """Predicts from its last turn how an unrated dialogue would have been rated, less the centre.

    A line through the version's value does most of it. The rest is left to a Kalman filter that
    keeps only the diagonal of its covariance, which alone would be slow to trust the version.
    """

    line: Linearised
    mean: Doubles
    variance: Doubles

    @classmethod
    def start(cls, width: int) -> Self:
        return cls(Linearised.start(np.diag([1.0, _TRUST])), np.zeros(width), np.ones(width))

    def predict(self, phi: Doubles) -> float:
        return float(phi[_LINE] @ self.line.mean + phi @ self.mean)

    def update(self, phi: Doubles, rating: float) -> None:
        self.line.update(Transition(phi[_LINE], rating))
        column = self.variance * phi
        gain = column / (phi @ column + 1.0)
        self.mean += gain * (rating - self.predict(phi))
        self.variance -= gain * column

    def resize(self, kept: Ints, width: int) -> None:
        added = (0, width - len(kept))
        self.mean = np.pad(self.mean[kept], added)
        self.variance = np.pad(self.variance[kept], added, constant_values=1.0)
