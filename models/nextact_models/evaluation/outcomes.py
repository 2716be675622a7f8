"""What dialogues came to, as sums that can be added up and taken back exactly.

Amounts are integers in units of 2⁻⁶⁴. With floats, erasing one huge reward would leave its
rounding error in every later variance.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from nextact_models.dialogue.history import Dialogue
from nextact_models.dialogue.objective import Objective
from nextact_models.evaluation.intervals import Estimate, Interval

_ONE = 1 << 64
_WHOLE = 1 << 24
HEAVIEST = 10
"""A user weighs as at most this many dialogues, or one user's taste could outvote all others."""


class Outcome(NamedTuple):
    """Sums over the dialogues of one unit. The first three count the young ones too."""

    seen: int = 0
    seen_turns: int = 0
    fallbacks: int = 0
    dialogues: int = 0
    turns: int = 0
    ended: int = 0
    rated: int = 0
    labelled: int = 0
    reward: int = 0
    cost: int = 0
    worth: int = 0
    ended_worth: int = 0
    rating: int = 0
    label: int = 0

    @classmethod
    def of(cls, dialogue: Dialogue, objective: Objective, fallbacks: int = 0) -> Outcome:
        turns = dialogue.turns
        labels = [t.labels[t.sent] for t in turns if t.sent is not None and t.sent in t.labels]
        worth = _fixed(map(objective.of_turn, turns))
        return cls(
            seen=1,
            seen_turns=len(turns),
            fallbacks=fallbacks,
            dialogues=1,
            turns=len(turns),
            ended=int(dialogue.ended),
            rated=int(dialogue.rating is not None),
            labelled=len(labels),
            reward=_fixed(turn.reward or 0.0 for turn in turns),
            cost=_fixed(turn.cost for turn in turns),
            worth=worth,
            ended_worth=worth if dialogue.ended else 0,
            rating=_fixed([dialogue.rating or 0.0]),
            label=_fixed(labels),
        )

    def young(self) -> Outcome:
        """What counts of it while its results may still be on their way."""
        return Outcome(self.seen, self.seen_turns, self.fallbacks)

    def plus(self, other: Outcome, sign: int = 1) -> Outcome:
        return Outcome(*(mine + sign * its for mine, its in zip(self, other, strict=True)))


_FIELDS = len(Outcome._fields)
_AMOUNTS = Outcome._fields.index("reward")


class Ratio(NamedTuple):
    """offset + slope · Σ top / Σ bottom. A metric is a sum of these."""

    top: int
    bottom: int
    slope: float
    offset: float

    @classmethod
    def of(cls, top: str, bottom: str, slope: float = 1.0, offset: float = 0.0) -> Ratio:
        above, below = Outcome._fields.index(top), Outcome._fields.index(bottom)
        return cls(above, below, slope / _ONE if above >= _AMOUNTS else slope, offset)


Metric = Sequence[Ratio]

METRICS: dict[str, Metric] = {
    "rating": [Ratio.of("rating", "rated")],
    "reward": [Ratio.of("reward", "dialogues")],
    "cost": [Ratio.of("cost", "dialogues")],
    "label": [Ratio.of("label", "labelled")],
    "length": [Ratio.of("turns", "dialogues")],
}


def objective_metric(objective: Objective, *, labels_only: bool, ended: bool = False) -> Metric:
    """Per dialogue, with the rating term averaged over the rated ones; for labels, per reply."""
    if labels_only:
        zero = objective.of_label(0.0)
        labels = Ratio.of("label", "labelled", objective.of_label(1.0) - zero, zero)
        return [labels, Ratio.of("worth", "turns")]
    zero = objective.of_rating(0.0)
    worth = Ratio.of("ended_worth", "ended") if ended else Ratio.of("worth", "dialogues")
    ratings = Ratio.of("rating", "rated", objective.of_rating(1.0) - zero, zero)
    return [worth, ratings] if objective.rating else [worth]


class Moments(Struct, array_like=True):
    """All that estimates need to know of any number of independent units."""

    totals: list[int]
    sums: list[int]
    """The totals, with each unit weighted."""
    present: list[int]
    """For each field, the units in which it is not zero."""
    products: list[list[int]]
    """The lower triangle of Σ x xᵀ."""

    @classmethod
    def of(cls, units: Iterable[Outcome] = ()) -> Moments:
        totals, sums, present = ([0] * _FIELDS for _ in range(3))
        moments = cls(totals, sums, present, [[0] * (n + 1) for n in range(_FIELDS)])
        for unit in units:
            moments.add(unit)
        return moments

    @classmethod
    def pooled(cls, parts: Iterable[Moments]) -> Moments:
        whole = cls.of()
        for part in parts:
            for mine, its in zip(whole._rows(), part._rows(), strict=True):
                mine[:] = map(int.__add__, mine, its, strict=True)
        return whole

    @property
    def total(self) -> Outcome:
        return Outcome(*self.totals)

    @property
    def units(self) -> int:
        return self.present[0]

    def add(self, unit: Outcome, sign: int = 1) -> None:
        weight = _WHOLE * HEAVIEST // max(unit.dialogues, HEAVIEST)
        filled = [(field, weight * value) for field, value in enumerate(unit) if value]
        for count, (field, value) in enumerate(filled, 1):
            signed, row = sign * value, self.products[field]
            self.totals[field] += sign * unit[field]
            self.sums[field] += signed
            self.present[field] += sign
            for other, factor in filled[:count]:
                row[other] += signed * factor

    def mean(self, ratio: Ratio) -> float:
        return ratio.offset + ratio.slope * (self.sums[ratio.top] / self.sums[ratio.bottom])

    def effective(self, ratio: Ratio) -> float:
        """Kish's count of units, which is low when a few hold most of the dialogues."""
        squares = self.products[ratio.bottom][ratio.bottom]
        return self.sums[ratio.bottom] ** 2 / squares if squares else 0.0

    def covariance(self, one: Ratio, two: Ratio) -> float:
        """Of two means, by the delta method: Σ (a − r·b)(c − s·d) / (Σb · Σd), unbiased."""
        (a, b, slope, _), (c, d, other, _), sums = one, two, self.sums
        residuals = sums[b] * (sums[d] * self._product(a, c) - sums[c] * self._product(a, d))
        residuals -= sums[a] * (sums[d] * self._product(b, c) - sums[c] * self._product(b, d))
        lost = (1 - 1 / self.effective(one)) * (1 - 1 / self.effective(two))
        return slope * other * (residuals / (sums[b] * sums[d]) ** 2) / math.sqrt(lost)

    def estimate(self, metric: Metric) -> Estimate | None:
        """None without data for the first term. The others count once they have any."""
        if not self.present[metric[0].bottom]:
            return None
        value = sum(self.mean(ratio) for ratio in metric if self.present[ratio.bottom])
        varied = [ratio for ratio in metric if self.present[ratio.bottom] > 1]
        variance = sum(self.covariance(one, two) for one in varied for two in varied)
        parts = [
            Part(self.covariance(each, each), self.effective(each), self.present[each.bottom])
            for each in varied
        ]
        return combine(value, variance, parts)

    def _product(self, one: int, two: int) -> int:
        return self.products[one][two] if one >= two else self.products[two][one]

    def _rows(self) -> list[list[int]]:
        return [self.totals, self.sums, self.present, *self.products]


class Part(NamedTuple):
    """One source of an estimate's variance."""

    variance: float
    effective: float
    size: float


def combine(value: float, variance: float, parts: Sequence[Part]) -> Estimate:
    """The degrees of freedom are Satterthwaite's. The size is that of what varies most."""
    whole = sum(part.variance for part in parts)
    if variance <= 0 or whole <= 0:
        return Estimate(value)
    freedom = 1 / sum((part.variance / whole) ** 2 / (part.effective - 1) for part in parts)
    size = sum(part.variance / whole * part.size for part in parts)
    return Estimate(value, math.sqrt(variance), freedom, size)


def mean_objective(
    dialogues: Iterable[Dialogue], objective: Objective, labels_only: bool = False
) -> Interval:
    """The objective per dialogue, with an interval for one look."""
    moments = Moments.of(Outcome.of(dialogue, objective) for dialogue in dialogues)
    estimate = moments.estimate(objective_metric(objective, labels_only=labels_only))
    return estimate.once() if estimate else Interval()


def _fixed(amounts: Iterable[float]) -> int:
    return sum(round(amount * _ONE) for amount in amounts if amount)
