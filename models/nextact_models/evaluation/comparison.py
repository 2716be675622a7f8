"""Compares the arms of a live test. Every claim holds however often it is asked for.

Arms are compared within each phase, and the phases are then averaged. Pooling them would credit
an arm that was ramped up on a good day with the day's results.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nextact_models.evaluation.intervals import ALPHA, PLANNED_UNITS, Estimate, Interval
from nextact_models.evaluation.outcomes import Metric, Moments, Part, Ratio, combine

Phase = Mapping[str, Moments]

_LOPSIDED = 1.3
_FLUKE = 5.0
_CONCENTRATIONS = (2.0, 50.0, 2_000.0)


def difference(pairs: Sequence[tuple[Moments, Moments]], metric: Metric) -> Estimate | None:
    """The first arm's metric less the second's. There is a pair for each phase.

    A term counts in the phases where both arms have two units for it. Each such phase weighs
    n₁n₂ / (n₁ + n₂), which depends on no outcome and is the most precise if spreads are alike.
    """
    shares: list[dict[Ratio, float]] = [{} for _ in pairs]
    parts: list[Part] = []
    floors: list[Part] = []
    value = variance = 0.0
    for ratio in metric:
        weights = [_weight(one, two, ratio) for one, two in pairs]
        if not (whole := sum(weights)):
            if ratio is metric[0]:
                return None
            continue
        shared = [(n, pairs[n], weight / whole) for n, weight in enumerate(weights) if weight]
        size = sum(arm.present[ratio.bottom] for _, pair, _ in shared for arm in pair)
        gap = 0.0
        for number, (one, two), share in shared:
            shares[number][ratio] = share
            gap += share * (one.mean(ratio) - two.mean(ratio))
            for spread, effective in _spreads(one, two, ratio):
                parts.append(Part(share**2 * spread, effective, size))
                variance += share**2 * spread
        value += gap
        # A few units that happen to agree within each arm would otherwise look certain.
        floors.append(Part((_FLUKE * gap / (4 * whole)) ** 2, 4 * whole, size))
    for pair, terms in zip(pairs, shares, strict=True):
        if len(terms) == 2:
            variance += 2 * math.prod(terms.values()) * sum(arm.covariance(*terms) for arm in pair)
    least = sum(floor.variance for floor in floors)
    return combine(value, variance, parts) if variance >= least else combine(value, least, floors)


def _weight(one: Moments, two: Moments, ratio: Ratio) -> float:
    if min(one.present[ratio.bottom], two.present[ratio.bottom]) < 2:
        return 0.0
    return 1 / (1 / one.effective(ratio) + 1 / two.effective(ratio))


def _spreads(one: Moments, two: Moments, ratio: Ratio) -> list[tuple[float, float]]:
    """Each arm's variance and effective size."""
    arms = [(arm.effective(ratio), arm.covariance(ratio, ratio)) for arm in (one, two)]
    (few, of_few), (many, of_many) = sorted(arms)
    if many > _LOPSIDED * few + 2 * math.sqrt(few):
        # A small arm that has yet to meet a rare reward would seem both worse and certain.
        of_few = max(of_few, of_many * many / few)
    return [(of_few, few), (of_many, many)]


@dataclass(frozen=True)
class Trial:
    phases: Sequence[Phase]
    planned: int = PLANNED_UNITS

    def gap(self, arm: str, rival: str, metric: Metric) -> Estimate | None:
        pairs = [(each[arm], each[rival]) for each in self.phases if arm in each and rival in each]
        return difference(pairs, metric)

    def interval(self, arm: str, rival: str, metric: Metric, alpha: float = ALPHA) -> Interval:
        gap = self.gap(arm, rival, metric)
        return gap.anytime(self.planned, alpha) if gap else Interval()

    def beats(
        self, arm: str, rival: str, metric: Metric, margin: float = 0.0, alpha: float = ALPHA
    ) -> bool:
        low = self.interval(arm, rival, metric, alpha).low
        return low is not None and low > margin

    def winner(self, arms: Sequence[str], metric: Metric) -> str | None:
        """The arm that beats every other. Having to beat all needs no correction for many arms."""
        for arm in arms if len(arms) > 1 else ():
            if all(self.beats(arm, rival, metric) for rival in arms if rival != arm):
                return arm
        return None


def split_evidence(counts: Sequence[int], weights: Sequence[float]) -> float:
    """The log of an e-value against units having been dealt by these weights.

    It is the likelihood ratio of a Dirichlet mixture (Lindon and Malek, "Anytime-valid inference
    for multinomial count data"), averaged over priors for gross, plain and slight errors.
    """
    dealt = [
        (n, weight / sum(weights)) for n, weight in zip(counts, weights, strict=True) if weight
    ]
    total = sum(count for count, _ in dealt)
    evidence = []
    for strength in _CONCENTRATIONS:
        log = math.lgamma(strength) - math.lgamma(strength + total)
        for count, share in dealt:
            prior = strength * share
            log += math.lgamma(prior + count) - math.lgamma(prior) - count * math.log(share)
        evidence.append(log)
    top = max(evidence)
    return top + math.log(sum(math.exp(each - top) for each in evidence) / len(evidence))
