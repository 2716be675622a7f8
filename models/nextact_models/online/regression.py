"""One Kalman filter over the head's weights, with a ledger of what it has been taught.

The ledger makes feedback count once. A lesson that comes again with another reward is learned as
the difference, which leaves the filter as if it had been right the first time.
"""

from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct, field

from nextact_models.online.averaging import Average, average
from nextact_models.online.drift import DriftWatch
from nextact_models.online.filters import AnyFilter, Doubles, Linearised, Transition
from nextact_models.online.relevance import Prior
from nextact_models.text.arrays import Ints

_LEDGER = 20_000
"""Lessons remembered. A correction to an older one is learned as a new lesson."""
_WILDEST = 1e12


class Lesson(NamedTuple):
    key: int
    transition: Transition
    source: int
    born: Ints
    """When each weight got its slot, and `time` is now. A correction leaves out newer weights."""
    time: int
    guess: float | None = None
    """What stands in for the turn's future until that is known."""
    centred: bool = False
    """The reward includes a rating, so the regression's centre is to be taken from it."""
    news: bool = True
    """It brings feedback, and not only the knowledge of what came next."""


class _Entry(Struct, array_like=True, gc=False):
    time: int
    step: int
    reward: float
    noise: float
    guess: float | None
    centred: bool
    bootstrapped: bool


class Regression(Struct):
    """Rewards and weights are in the objective's own units. Only the watch needs a `unit`."""

    kalman: AnyFilter
    counter: Linearised | None
    """Counts φφᵀ for exploration, where the filter's own matrix is built from differences."""
    prior: Prior
    centred: Doubles
    """Σ φ / R over the centred lessons: with it, a new centre corrects them all at once."""
    distrust: float
    """The weight that would cancel the value whose errors are learned here, if there is one."""
    centre: float = 0.0
    unit: float = 1.0
    ledger: dict[int, _Entry] = {}
    watch: DriftWatch = field(default_factory=DriftWatch)
    step: int = 0
    changed_at: int = 0
    """The step at which the world last changed. Earlier lessons are part of the prior by now."""
    chained: bool = False
    """Some lesson has had a successor."""

    @classmethod
    def start(
        cls, kind: type[AnyFilter], prior: Prior, *, bootstraps: bool, distrust: float = 0.0
    ) -> Self:
        covariance = np.diag(prior.diagonal)
        counter = Linearised.start(covariance) if bootstraps else None
        return cls(kind.start(covariance), counter, prior, np.zeros(len(covariance)), distrust)

    @property
    def _filters(self) -> tuple[AnyFilter, ...]:
        return (self.kalman, self.counter) if self.counter else (self.kalman,)

    @property
    def covariance(self) -> Doubles:
        return (self.counter or self.kalman).covariance

    def belief(self, size: int) -> Average:
        """What to serve of the first weights."""
        noise = self.watch.noise * self.unit
        return average(self.kalman.mean[:size], self.covariance, self.prior, noise, self.distrust)

    def teach(self, lesson: Lesson) -> bool:
        """Learns a lesson, or corrects the one with its key. False if that changes nothing."""
        entry = self.ledger.get(lesson.key)
        if entry is None:
            self._observe(lesson, count=True)
        elif entry.step < self.changed_at:
            if not lesson.news:
                return False
            self._observe(lesson, count=True)
        elif entry.bootstrapped or self._has_same_form(entry, lesson):
            if not self._revise(entry, lesson):
                return False
        else:
            self._retract(entry, lesson)
            self._observe(lesson, count=False)
        self._keep_sound()
        return True

    def withdraw(self, lesson: Lesson) -> bool:
        """Unlearns a lesson that turned out never to have happened."""
        entry = self.ledger.pop(lesson.key, None)
        if entry is None or entry.step < self.changed_at:
            return False
        taught = self._retract(entry, lesson)
        if self.counter:
            self.counter.retract(Transition(taught.phi, 0.0))
        self.watch.waiting.pop(lesson.key, None)
        self._keep_sound()
        return True

    def recentre(self, centre: float) -> None:
        if centre != self.centre:
            self.kalman.revise(Transition(self.centred, 0.0), self.centre - centre)
            self.centre = centre

    def change_unit(self, unit: float, *, mistaken: bool) -> None:
        """If the last unit was `mistaken`, what was learned in it shrinks or grows with it."""
        factor, self.unit = unit / self.unit, unit
        if not mistaken:
            self.watch.rescale(1.0 / factor)
            return
        self.kalman.mean *= factor
        self.prior.mean *= factor
        self.centre *= factor
        for entry in self.ledger.values():
            entry.reward *= factor
            entry.guess = entry.guess and entry.guess * factor

    def follow(self, kinds: Ints, kept: Ints | None) -> None:
        """Follows the roster: keeps some weights, and starts the new ones at their prior."""
        if kept is not None:
            self.centred = np.pad(self.centred[kept], (0, len(kinds) - len(kept)))
            for kalman in self._filters:
                kalman.resize(kept, len(kinds))
        new = self.prior.follow(kinds, kept)
        for kalman in self._filters:
            kalman.covariance[new, new] = self.prior.diagonal[new]

    @staticmethod
    def _has_same_form(entry: _Entry, lesson: Lesson) -> bool:
        if lesson.transition.successors is not None or lesson.centred != entry.centred:
            return False
        if lesson.guess is not None:
            return entry.guess is not None
        return not entry.guess and entry.noise == lesson.transition.noise

    def _observe(self, lesson: Lesson, *, count: bool) -> None:
        transition = lesson.transition
        bootstrapped = transition.successors is not None
        self.chained |= bootstrapped
        entry = _Entry(
            lesson.time,
            self.step,
            transition.reward,
            transition.noise,
            lesson.guess,
            lesson.centred,
            bootstrapped,
        )
        self.ledger.pop(lesson.key, None)
        self.ledger[lesson.key] = entry
        if len(self.ledger) > _LEDGER:
            self.ledger = dict(list(self.ledger.items())[_LEDGER // 10 :])
        error = self.kalman.update(transition._replace(reward=self._target(entry)))
        if self.counter and count:
            self.counter.update(Transition(transition.phi, 0.0))
        if lesson.centred:
            self.centred += transition.phi / transition.noise
        self.watch.note(lesson.key, self.step, lesson.source, error / self.unit)
        self.step += 1
        if self.watch.has_changed(self.step - 1):
            self._reopen(self.belief(len(self.kalman.mean)).mean)
        elif self.prior.is_due(self.step - self.changed_at):
            noise = self.watch.noise * self.unit
            precisions = self.prior.refit(
                self.kalman.mean, self.covariance.diagonal(), noise, widens=not self.chained
            )
            for kalman in self._filters:
                kalman.add_precision(precisions, self.prior.mean)

    def _revise(self, entry: _Entry, lesson: Lesson) -> bool:
        difference = lesson.transition.reward - entry.reward
        if not difference:
            return False
        self.kalman.revise(self._as_taught(entry, lesson), difference)
        entry.reward = lesson.transition.reward
        self.watch.correct(lesson.key, self.step - 1 - entry.step, difference / self.unit)
        return True

    def _retract(self, entry: _Entry, lesson: Lesson) -> Transition:
        taught = self._as_taught(entry, lesson)
        self.kalman.retract(taught)
        if entry.centred:
            self.centred -= taught.phi / taught.noise
        return taught

    def _as_taught(self, entry: _Entry, lesson: Lesson) -> Transition:
        existed = lesson.born <= entry.time
        successors = lesson.transition.successors if entry.bootstrapped else None
        return lesson.transition._replace(
            phi=lesson.transition.phi * existed,
            reward=self._target(entry),
            successors=None if successors is None else successors * existed,
            noise=entry.noise,
        )

    def _target(self, entry: _Entry) -> float:
        return entry.reward + (entry.guess or 0.0) - entry.centred * self.centre

    def _keep_sound(self) -> None:
        """Temporal differences can diverge, and a retraction is inexact once slots have changed."""
        shares = self.covariance.diagonal() / self.prior.diagonal
        if not np.abs(self.kalman.mean).max() < _WILDEST * self.unit:
            self._reopen(np.zeros(len(shares)))
        elif self.chained and not self.kalman.covariance.diagonal().min() > 0:
            # The weights are near a pole, so they go back to where they were last sound.
            self._reopen(self.prior.mean.copy())
        elif not (shares.min() > 0 and shares.max() < 2):
            self._reopen(self.kalman.mean)

    def _reopen(self, mean: Doubles) -> None:
        """Starts again from this mean, no surer of it than of the first."""
        self.prior = Prior.start(self.prior.kinds, mean)
        self.kalman.mean = mean
        for kalman in self._filters:
            kalman.covariance = np.diag(self.prior.diagonal)
        self.centred[:] = 0.0
        self.changed_at = self.step
