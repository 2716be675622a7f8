"""A researcher's transitions, checked and restated as the simulator's `Experience`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nextact_models.simulator.experience import Experience, Inputs
from nextact_models.text.arrays import Bags, Floats, Ints


@dataclass(frozen=True)
class Spaces:
    """How observations and actions are shown to a network. Every action is always on offer."""

    centre: Floats
    spread: Floats
    actions: int

    def rows(self, observations: ArrayLike) -> Floats:
        rows = _numbers("observations", observations)
        if rows.ndim != 2 or rows.shape[1] != len(self.centre):
            raise ValueError(f"observations must have shape (n, {len(self.centre)}): {rows.shape}")
        return rows

    def states(self, observations: Floats) -> Inputs:
        return Inputs.of_dense((observations - self.centre) / self.spread)

    def offers(self, states: int) -> Inputs:
        count = states * self.actions
        columns, ones = np.arange(count) % self.actions, np.ones(count, np.float32)
        one_hot = Bags(columns, ones, np.arange(count + 1), self.actions)
        return Inputs(one_hot, np.zeros((count, 0), np.float32))


class TransitionLog:
    """Steps (s, a, r, s′, terminated), in the order in which they were played.

    A step continues the episode of the one before if it starts where that one arrived. An episode
    that stops without `terminated`, as at a time limit, was cut off: it still has a future.
    """

    def __init__(
        self,
        observations: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        next_observations: ArrayLike,
        terminated: ArrayLike,
        action_count: int,
    ) -> None:
        before = _numbers("observations", observations)
        if before.ndim != 2 or not before.size:
            raise ValueError(f"observations must be a row of numbers a step: {before.shape}")
        steps = before.shape[:1]
        after = _numbers("next_observations", next_observations, before.shape)
        earned, taken = _numbers("rewards", rewards, steps), _numbers("actions", actions, steps)
        ended = _numbers("terminated", terminated, steps).astype(np.bool_)
        if not np.isin(taken, np.arange(action_count)).all():
            raise ValueError(f"actions must be whole numbers from 0 to {action_count - 1}")

        # The observation at which an episode was cut off becomes a state where nothing was done.
        linked = np.append((after[:-1] == before[1:]).all(axis=1), False) & ~ended
        cut = np.flatnonzero(~linked & ~ended) + 1
        self.observations: Floats = np.insert(before, cut, after[cut - 1], axis=0)
        """A row for each state of `experience`."""
        self.scale = float(np.abs(earned[earned != 0]).mean()) if earned.any() else 1.0
        """Learning counts rewards in this unit."""
        spread = np.ptp(self.observations, axis=0)
        spread = np.where(spread > 0, np.maximum(before.std(axis=0), spread / 4), 1)
        self.spaces = Spaces(np.median(before, axis=0), spread, action_count)
        self.experience = self._chain(
            np.insert(taken.astype(np.int64), cut, -1),
            np.insert(earned / self.scale, cut, np.nan),
            np.insert(ended, cut, False),
        )

    def _chain(
        self, actions: Ints, rewards: Floats, ended: np.typing.NDArray[np.bool_]
    ) -> Experience:
        size, width = self.observations.shape
        offsets = np.arange(size + 1) * self.spaces.actions
        last = ended | (actions < 0)
        return Experience(
            states=self.spaces.states(self.observations),
            observed=np.ones(width, np.bool_),
            actions=self.spaces.offers(size),
            offsets=offsets,
            costs=np.zeros(offsets[-1], np.float32),
            taken=np.where(actions >= 0, offsets[:-1] + actions, -1),
            rewards=rewards,
            ratings=np.full(size, np.nan, np.float32),
            successors=np.where(last, -1, np.arange(size) + 1),
            ended=ended,
            episodes=last.cumsum() - last,
        )


def _numbers(name: str, values: ArrayLike, shape: tuple[int, ...] | None = None) -> Floats:
    numbers = np.asarray(values, np.float32)
    if shape is not None and numbers.shape != shape:
        raise ValueError(f"{name} must have shape {shape}: {numbers.shape}")
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} must be finite")
    return numbers
