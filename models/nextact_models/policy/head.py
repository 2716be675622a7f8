"""The linear head as it is served: what online learning adds to a version, and how sure it is.

    value = trust · Q − cost_weight · cost + unit · θ · φ

Q is the version's own output, so a head of zeros leaves the version as it was trained.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from nextact_models.dialogue.objective import Yardstick
from nextact_models.dialogue.situation import Candidate, Choice, Situation
from nextact_models.policy.basis import Basis, Kind, Slots, kinds_of
from nextact_models.policy.exploration import DRAWS, normal_draws, spread
from nextact_models.text.arrays import Floats
from nextact_models.text.reading import mix

CAPACITY = 640
"""The most weights that a head has. A filter's time and memory grow with its square."""

LARGEST = 1e100
"""Rewards and costs are clipped to this, so that their squares stay finite."""

USUAL_NOISE = 0.5
"""The standard deviation of feedback, in units, until some has been seen."""

_UNSEEN_ROWS = 1024
_UNSEEN_REPLY, _UNSEEN_SOURCE = 0.1, 6.0
"""What exploration multiplies their variances by. A reply may never come again; a source will."""


class Head(Struct, frozen=True, kw_only=True, dict=True):
    slots: Slots
    mean: Floats
    draws: NDArray[np.float16]
    """Fixed draws of θ − mean, a column each, in units of `noise`."""
    variances: Floats
    """The prior variance of each `Kind` of weight."""
    noise: float
    boldness: float
    """What the draws are multiplied by. 1 would be plain Thompson sampling."""
    trust: float
    unit: float
    cost_weight: float

    def __post_init__(self) -> None:
        shapes = (self.mean.shape, self.draws.shape, self.variances.shape)
        if shapes != ((self.slots.end,), (self.slots.end, DRAWS), (len(Kind),)):
            raise ValueError("the head's arrays do not fit together")
        numbers = (self.noise, self.boldness, self.trust, self.unit, self.cost_weight)
        if not all(map(math.isfinite, numbers)) or self.unit <= 0:
            raise ValueError("the head's numbers are not finite")

    @classmethod
    def untaught(cls, width: int, yardstick: Yardstick) -> Self:
        """The head of a version as trained. Until feedback comes, it explores little."""
        return cls(
            slots=Slots(width, np.empty(0, np.int64)),
            mean=np.zeros(width, np.float32),
            draws=weight_draws(width).astype(np.float16),
            variances=np.ones(len(Kind), np.float32),
            noise=USUAL_NOISE,
            boldness=0.2 if yardstick.labels_only else 0.02,
            trust=yardstick.scale,
            unit=yardstick.scale,
            cost_weight=yardstick.objective.cost,
        )

    @cached_property
    def _columns(self) -> Floats:
        return np.column_stack((self.mean, self.draws)).astype(np.float32)

    def choose(
        self,
        situations: Sequence[Situation],
        exploration: Sequence[float],
        basis: Basis,
        q: Floats,
    ) -> list[Choice]:
        size = len(q)
        phi, marks, products = basis.design(self.slots, self.slots.end)
        learned = phi @ self._columns
        offered = [each for situation in situations for each in situation.candidates]
        values = self.trust * q.astype(np.float64) - self.cost_weight * costs_of(offered)
        values += self.unit * learned[:, 0].astype(np.float64)

        # A feature without a slot still has its prior variance. Its draws are picked by its key,
        # so they do not depend on the candidates' order, and one source's replies share them.
        of_marks, of_products = (
            terms.values**2 * self.variances[kinds_of(terms.keys)] for terms in (marks, products)
        )
        reply, source = of_marks[:size], of_marks[size : 2 * size]
        rest = np.bincount(marks.rows[2 * size :], of_marks[2 * size :], size)
        rest = rest + np.bincount(products.rows, of_products, size)
        own = np.sqrt(rest + _UNSEEN_REPLY * reply, dtype=np.float32)
        unseen = normal_draws(CAPACITY + _UNSEEN_ROWS)[CAPACITY:]
        errors = learned[:, 1:]
        variances = np.vecdot(errors, errors) / DRAWS + rest + reply + source
        errors = (
            errors
            + np.sqrt(_UNSEEN_SOURCE * source)[:, None] * unseen[basis.sources % _UNSEEN_ROWS]
        )
        errors += own[:, None] * unseen[mix(basis.replies, basis.sources) % _UNSEEN_ROWS]
        errors *= np.float32(self.boldness * self.noise)

        in_units = values / self.unit
        samples = np.concatenate((errors, -errors), axis=1) + in_units[:, None]
        all_values, all_units = values.tolist(), in_units.tolist()
        uncertainties = (self.unit * self.noise * np.sqrt(variances)).tolist()
        choices = []
        start = 0
        for index, situation in enumerate(situations):
            rows = slice(start, start := start + len(situation.candidates))
            chances = spread(
                situation.candidates, all_units[rows], exploration[index], samples[rows]
            )
            state = basis.abstract[index] if basis.abstract else None
            choices.append(Choice(all_values[rows], uncertainties[rows], chances, state))
        return choices


def weight_draws(count: int) -> Floats:
    """Standard Gaussian draws for the first weights of a head."""
    return normal_draws(CAPACITY + _UNSEEN_ROWS)[:count]


def costs_of(candidates: Sequence[Candidate]) -> NDArray[np.float64]:
    return np.array(
        [max(-LARGEST, min(LARGEST, each.cost)) if each.cost else 0.0 for each in candidates]
    )
