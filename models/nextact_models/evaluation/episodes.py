"""The part of a log that can speak for other policies, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.objective import Objective
from nextact_models.text.arrays import Ints, offsets_of

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Episodes:
    """Steps lie end to end. Under the labels objective, each reply is an episode of its own."""

    turns: Sequence[Turn]
    probabilities: Doubles
    """Of what was sent. 1 where the bot had no choice."""
    rewards: Doubles
    offsets: Ints
    """Where each episode's steps start, and where the last one's end."""
    ratings: Doubles
    """What each episode's rating or label is worth. NaN where there is none."""
    dialogues: Ints
    """Each episode's dialogue, numbered from 0. Dialogues are the independent units."""
    ids: Sequence[str]

    @classmethod
    def of(
        cls, dialogues: Sequence[Dialogue], objective: Objective, *, labels_only: bool
    ) -> Episodes:
        """Leaves out dialogues that are cut off, or that have a choice of unknown probability."""
        # Where no dialogue has a second turn, an open one has nothing more to come.
        single = labels_only or all(len(each.turns) <= 1 for each in dialogues)
        runs: list[Sequence[Turn]] = []
        ids: list[str] = []
        ratings, owners = [], []
        for dialogue in (each for each in dialogues if each.ended or single):
            parts = [[turn] for turn in dialogue.turns] if labels_only else [dialogue.turns]
            for run in filter(_is_weighable, parts):
                if not ids or ids[-1] != dialogue.id:
                    ids.append(dialogue.id)
                runs.append(run)
                owners.append(len(ids) - 1)
                ratings.append(
                    _label(run[0], objective) if labels_only else _rating(dialogue, objective)
                )
        turns = [turn for run in runs for turn in run]
        return cls(
            turns,
            np.array([turn.probability if is_choice(turn) else 1.0 for turn in turns], float),
            np.array([objective.of_turn(turn) for turn in turns], float),
            offsets_of([len(run) for run in runs]),
            np.array(ratings, float),
            np.array(owners, np.int64),
            ids,
        )

    def __len__(self) -> int:
        return len(self.ratings)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Ints:
        """Each step's episode."""
        return np.arange(len(self)).repeat(self.lengths)

    @cached_property
    def depths(self) -> Ints:
        return np.arange(len(self.rewards)) - self.firsts[self.owners]

    @property
    def firsts(self) -> Ints:
        return self.offsets[:-1]

    @cached_property
    def lasts(self) -> Ints:
        return self.offsets[1:] - 1

    def totals(self, steps: Doubles) -> Doubles:
        """Each episode's sum."""
        totals: Doubles = np.add.reduceat(steps, self.firsts)
        return totals

    def following(self, steps: Doubles) -> Doubles:
        """For each step, the next one's row. Zero at the end of an episode."""
        shifted = np.roll(steps, -1, axis=0)
        shifted[self.lasts] = 0
        return shifted

    def filled(self, weights: Doubles) -> Doubles:
        """Each step's reward, with the rating on the last. `weights` go by episode.

        With g the weighted mean rating and p the weighted share that is rated, an episode gets
        g + (rating − g) / p, or g if it has none. The weighted mean of that is g, and its spread
        is that of a mean over the rated ones alone.
        """
        rated, rewards = np.isfinite(self.ratings), self.rewards.copy()
        if rated.any():
            if weights[rated].sum() <= 0 or weights.sum() <= 0:
                weights = np.ones(len(self))
            mean = np.average(self.ratings[rated], weights=weights[rated])
            share = weights[rated].sum() / weights.sum()
            rewards[self.lasts] += mean + np.where(rated, self.ratings - mean, 0) / share
        return rewards


def is_choice(turn: Turn) -> bool:
    """Otherwise every policy would have sent the same."""
    others = (each.eligible for n, each in enumerate(turn.situation.candidates) if n != turn.sent)
    return any(others)


def _is_weighable(turns: Sequence[Turn]) -> bool:
    """A reply logged without candidates is taken as scripted, unless it was left to chance."""
    for turn in turns:
        unknown = turn.probability is None if is_choice(turn) else (turn.probability or 1) < 1
        if unknown or turn.sent is None:
            return False
    return any(turn.offered for turn in turns)


def _rating(dialogue: Dialogue, objective: Objective) -> float:
    return np.nan if dialogue.rating is None else objective.of_rating(dialogue.rating)


def _label(turn: Turn, objective: Objective) -> float:
    label = None if turn.sent is None else turn.labels.get(turn.sent)
    return np.nan if label is None else objective.of_label(label)
