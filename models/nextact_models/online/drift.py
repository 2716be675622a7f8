"""Watching a filter's errors: how noisy the feedback is, and whether the world has changed.

Steady process noise would make the filter forget at one rate, too fast for a stable world and too
slow for an outage, and would make late corrections inexact. So nothing is forgotten until a
cumulative sum of errors (Page, 1954) shows a change.
"""

from msgspec import Struct

from nextact_models.policy.head import USUAL_NOISE

_SLACK, _ALARM, _CLIP = 0.25, 22.0, 3.0
"""In standard deviations: a shift that is ignored, a sum that proves a change, one error's most."""

_MEMORY = 0.995
_PRIOR_WEIGHT = 5.0
_LEAST_NOISE = 0.1
_LONGEST_WAIT = 4000
_MOST_SOURCES = 1000


class _Error(Struct, array_like=True, gc=False):
    step: int
    source: int
    size: float
    corrected: bool = False


class DriftWatch(Struct):
    """Errors are in units of a typical outcome."""

    squares: float = 0.0
    count: float = 0.0
    wait: float = 0.0
    """How many steps corrections have lately lagged. A reward on its way is not a change."""
    waiting: dict[int, _Error] = {}
    sums: dict[int, tuple[float, float]] = {}
    """For each source, the evidence that it has become worse, and better."""

    @property
    def noise(self) -> float:
        squares = self.squares + _PRIOR_WEIGHT * USUAL_NOISE**2
        return float((squares / (self.count + _PRIOR_WEIGHT) + _LEAST_NOISE**2) ** 0.5)

    def note(self, key: int, step: int, source: int, error: float) -> None:
        self.waiting.pop(key, None)
        self.waiting[key] = _Error(step, source, error)

    def correct(self, key: int, lag: int, difference: float) -> None:
        self.wait = max(self.wait, min(2 * lag, _LONGEST_WAIT))
        if error := self.waiting.get(key):
            error.size += difference
            error.corrected = True

    def rescale(self, factor: float) -> None:
        self.squares *= factor**2
        for error in self.waiting.values():
            error.size *= factor

    def has_changed(self, step: int) -> bool:
        """Weighs the errors that have waited long enough. True once for each change."""
        self.wait *= 1.0 - 1.0 / _LONGEST_WAIT
        while self.waiting:
            key = next(iter(self.waiting))
            if step - self.waiting[key].step <= self.wait:
                break
            if self._weigh(self.waiting.pop(key)):
                self.waiting.clear()
                self.sums.clear()
                return True
        return False

    def _weigh(self, error: _Error) -> bool:
        score = max(-_CLIP, min(_CLIP, error.size / self.noise))
        self.squares = _MEMORY * self.squares + error.size**2
        self.count = _MEMORY * self.count + 1.0
        worse, better = self.sums.pop(error.source, (0.0, 0.0))
        worse = max(0.0, worse - score - _SLACK)
        # While rewards are on their way the filter expects too little, so they look like a gain.
        better = max(0.0, better + (0.0 if error.corrected else score) - _SLACK)
        self.sums[error.source] = (worse, better)
        if len(self.sums) > _MOST_SOURCES:
            del self.sums[next(iter(self.sums))]
        return max(worse, better) > _ALARM
