"""The linear head as it is served: what online learning adds to a version, and how sure it is.

    value = trust · Q − cost_weight · cost + unit · θ · φ

Q is the version's own output, so a head of zeros leaves the version as it was trained.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from nextact_models.dialogue.objective import Yardstick
from nextact_models.dialogue.situation import Candidate, Choice, Situation
from nextact_models.policy.basis import Basis
from nextact_models.policy.exploration import DRAWS, chances_of, normal_draws, standings_of
from nextact_models.policy.slots import Kind, Slots, kinds_of, list_terms
from nextact_models.text.arrays import Doubles, Floats, Ints
from nextact_models.text.compiled import compiled, inlined
from nextact_models.text.reading import mix

CAPACITY = 640
"""The most weights that a head has. A filter's time and memory grow with its square."""

LARGEST = 1e100
"""Rewards and costs are clipped to this, so that their squares stay finite."""

USUAL_NOISE = 0.5
"""The standard deviation of feedback, in units, until some has been seen."""

_LEAST_LURE, _MOST_LURE = 4.0, 20.0
"""A lure of one unit counts as that, but as no fewer and no more latitudes than these."""
_DISCONTENT = 8.0
"""How many latitudes are added where even the best candidate falls a whole unit short of par."""
_WAVERING = 0.5
"""In latitudes. Without it, the reply that leads by a hair gets most tries until a training."""

_UNSEEN_REPLY, _UNSEEN_SOURCE = 0.1, 6.0
"""What exploration multiplies their variances by. A reply may never come again; a source will."""

_Weights = tuple[Ints, Floats, Floats, Floats, Floats]


class Head(Struct, frozen=True, kw_only=True, dict=True):
    slots: Slots
    mean: Floats
    draws: NDArray[np.float16]
    """Fixed draws of θ − mean, a column each, in units of `noise`."""
    urges: Floats
    """How much more, in units, each source and recurring reply is explored than the draws say."""
    variances: Floats
    """The prior variance of each `Kind` of weight."""
    noise: float
    boldness: float
    """What the draws are multiplied by. 1 would be plain Thompson sampling."""
    latitude: float = 0.0
    """How far behind the best, in units, a candidate still gets half of an even share."""
    par: float = -LARGEST
    """What a dialogue is usually worth when it opens, in units."""
    trust: float
    unit: float
    cost_weight: float

    def __post_init__(self) -> None:
        shapes = (self.mean.shape, self.urges.shape, self.draws.shape, self.variances.shape)
        if shapes != ((self.slots.end,), (self.slots.end,), (self.slots.end, DRAWS), (len(Kind),)):
            raise ValueError("the head's arrays do not fit together")
        if self.urges.dtype != np.float32 or self.variances.dtype != np.float32:
            raise ValueError("the head's arrays have the wrong type")
        numbers = (
            self.noise,
            self.boldness,
            self.latitude,
            self.par,
            self.trust,
            self.unit,
            self.cost_weight,
        )
        if not all(map(math.isfinite, numbers)) or self.unit <= 0:
            raise ValueError("the head's numbers are not finite")

    @classmethod
    def untaught(cls, width: int, yardstick: Yardstick) -> Self:
        """The head of a version as trained. Until feedback comes, it explores little."""
        return cls(
            slots=Slots(width, np.empty(0, np.int64)),
            mean=np.zeros(width, np.float32),
            draws=weight_draws(width).astype(np.float16),
            urges=np.zeros(width, np.float32),
            variances=np.ones(len(Kind), np.float32),
            noise=USUAL_NOISE,
            boldness=0.2 if yardstick.labels_only else 0.02,
            trust=yardstick.scale,
            unit=yardstick.scale,
            cost_weight=yardstick.objective.cost,
        )

    @cached_property
    def _weights(self) -> _Weights:
        columns = np.column_stack((self.draws, self.mean)).astype(np.float32, order="C")
        return self.slots.table, columns, self.urges, self.variances, normal_draws()[CAPACITY:]

    @cached_property
    def _numbers(self) -> tuple[float, ...]:
        sizes = self.trust, self.cost_weight, self.unit, self.noise, self.boldness
        return tuple(map(float, (*sizes, self.latitude, self.par)))

    def choose(
        self,
        situations: Sequence[Situation],
        exploration: Sequence[float],
        basis: Basis,
        q: Floats,
        prospects: Floats | None,
    ) -> list[Choice]:
        """A candidate after which the dialogue goes on is explored as if it were a latitude better.

        What comes after it may be better than the model knows, which an ending cannot be. It is
        better again by its lure, and the latitude widens where the dialogue is below par.
        """
        offered: list[Candidate] = []
        standings, starts = [], [0]
        for situation, _ in zip(situations, exploration, strict=True):
            offered += situation.candidates
            standings += standings_of(situation.candidates)
            starts.append(len(offered))
        if prospects is None:
            prospects = np.zeros((2, len(q)), np.float32)
        features = basis.dense, tuple(basis.marks), tuple(basis.states), basis.owner
        offers = np.array(starts), np.array(standings, np.int64), np.array(exploration, np.float64)
        scores = _choose(
            features, self._weights, self._numbers, q, costs_of(offered), prospects, *offers
        )
        values, uncertainties, chances = scores.tolist()
        choices = []
        for index in range(len(situations)):
            rows = slice(starts[index], starts[index + 1])
            state = basis.abstract[index] if basis.abstract else None
            choices.append(Choice(values[rows], uncertainties[rows], chances[rows], state))
        return choices


@compiled
def _choose(
    features: tuple[Floats, tuple[Any, ...], tuple[Any, ...], Ints],
    weights: _Weights,
    numbers: tuple[float, ...],
    q: Floats,
    costs: Doubles,
    prospects: Floats,
    starts: Ints,
    standings: Ints,
    caps: Doubles,
) -> Doubles:
    """Three rows: the values, their uncertainties, and the probabilities."""
    dense, marks, states, owner = features
    table, columns, urges, variances, unseen = weights
    terms = list_terms(marks[0], marks[1], states[0], states[1], owner, table)
    learned, apart = _weigh(dense, terms, columns, urges, variances)
    scores, units, hopes, samples = _sample(
        learned, apart, q, costs, prospects, marks[0], unseen, owner, numbers
    )
    for situation in range(len(caps)):
        start, end = starts[situation], starts[situation + 1]
        own = standings[2 * start : 2 * end]
        chances = chances_of(
            own, units[start:end], caps[situation], samples[start:end], hopes[start:end]
        )
        for at in range(len(chances)):
            scores[2, start + at] = chances[at]
    return scores


@inlined
def _weigh(
    dense: Floats,
    terms: tuple[Ints, Ints, Ints, Floats],
    columns: Floats,
    urges: Floats,
    variances: Floats,
) -> tuple[Floats, Floats]:
    """`learned` is φ times the draws and the mean. Terms without slots keep their prior variance.

    `apart` has, for each candidate: that variance, then what is to be explored of it, as its own
    and as its source's, and then the urges to try the reply and the source.
    """
    rows, keys, slots, values = terms
    learned = np.dot(dense, columns[: dense.shape[1]])
    apart = np.zeros((len(dense), 5), np.float32)
    for at in range(len(rows)):
        row, slot, value, kind = rows[at], slots[at], values[at], kinds_of(keys[at])
        shared = int(kind == Kind.SOURCE)
        if slot >= 0:
            total, weights = learned[row], columns[slot]
            for column in range(len(total)):
                total[column] += value * weights[column]
            apart[row, 3 + shared] += urges[slot]
        elif not Kind.CONTEXT <= kind <= Kind.GIVEN:
            variance = value**2 * variances[kind]
            apart[row, 0] += variance
            weight = _UNSEEN_SOURCE if shared else _UNSEEN_REPLY if kind == Kind.REPLY else 1.0
            apart[row, 1 + shared] += weight * variance
    return learned, apart


@inlined
def _sample(
    learned: Floats,
    apart: Floats,
    q: Floats,
    costs: Doubles,
    prospects: Floats,
    marks: Ints,
    unseen: Floats,
    owner: Ints,
    numbers: tuple[float, ...],
) -> tuple[Doubles, Doubles, Doubles, Floats]:
    """The first two rows of the scores, the values in units, the hopes if any, and the samples.

    The draws of what has no weight are picked by its key, so they do not depend on the candidates'
    order, and one source's replies share them.
    """
    trust, cost_weight, unit, noise, boldness, usual, par = numbers
    reach, size = np.float32(boldness * noise), len(q)
    scores, units, hopes = np.empty((3, size)), np.empty(size), np.empty(size if usual else 0)
    samples = np.empty((size, 2 * DRAWS), np.float32)
    shortfalls, curiosity = np.ones(size), min(max(1.0, _LEAST_LURE * usual), _MOST_LURE * usual)
    for row in range(size):
        scores[0, row] = trust * q[row] - cost_weight * costs[row] + unit * learned[row, DRAWS]
        units[row] = scores[0, row] / unit
        shortfalls[owner[row]] = min(shortfalls[owner[row]], max(par - units[row], 0.0))
    for row in range(size):
        latitude = usual * (1 + _DISCONTENT * shortfalls[owner[row]])
        hoped = latitude * prospects[0, row] + curiosity * prospects[1, row]
        if latitude:
            hopes[row] = (units[row] + hoped) / latitude
        value = np.float32(max(-1e30, min(units[row], 1e30)) + hoped)
        squares = np.float32(0)
        own = reach * np.sqrt(apart[row, 1]) + apart[row, 3] + np.float32(_WAVERING * usual)
        shared = reach * np.sqrt(apart[row, 2]) + apart[row, 4]
        of_reply = unseen[mix(marks[row, 0], marks[row, 1]) % len(unseen)]
        of_source = unseen[(marks[row, 1] >> 4) % len(unseen)]
        for draw in range(DRAWS):
            squares += learned[row, draw] * learned[row, draw]
            error = reach * learned[row, draw] + own * of_reply[draw] + shared * of_source[draw]
            samples[row, draw], samples[row, DRAWS + draw] = value + error, value - error
        scores[1, row] = unit * noise * np.sqrt(squares / DRAWS + apart[row, 0])
    return scores, units, hopes, samples


def weight_draws(count: int) -> Floats:
    """Standard Gaussian draws for the first weights of a head."""
    return normal_draws()[:count]


def costs_of(candidates: Sequence[Candidate]) -> Doubles:
    return np.array(
        [max(-LARGEST, min(LARGEST, each.cost)) if each.cost else 0.0 for each in candidates]
    )
