"""A state as two factors: where the dialogue stands, and what it has been about from the start.

The *stage* is what is new in a state, with wordings merged by where they lead. The *standing terms*
are there when a dialogue opens and stay to its end: a goal, a language, a customer's tier. Keeping
them apart lets every dialogue teach how stages follow each other, whatever its goal.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.special import gammaln

from nextact_models.abstraction.clusters import nearest
from nextact_models.abstraction.kmeans import centroids_of
from nextact_models.simulator.experience import Experience, Inputs
from nextact_models.text.arrays import Doubles, Flags, Floats, Ints
from nextact_models.text.compiled import compiled
from nextact_models.text.reading import Reading

_MOST_TERMS, _MOST_COLUMNS, _MOST_WORDINGS = 64, 256, 48
_MOST_STATES, _MOST_POINTS = 10_000, 4000
_STEADY = 0.9
_CONCENTRATION = 1.0


class Stages(Struct, frozen=True):
    """A state has the stage of the wording whose centroid is nearest on these columns."""

    columns: Ints
    centroids: Floats
    groups: Ints

    @property
    def size(self) -> int:
        return int(self.groups.max()) + 1

    def assign(self, states: Inputs) -> Ints:
        return self.groups[nearest(_dense(states, self.columns), self.centroids)]


class Factors(Struct, frozen=True, tag="factored"):
    """A state's goal is the known pattern of standing terms that is closest to its own."""

    stages: Stages
    terms: Ints
    goals: Floats

    kind: ClassVar[str] = "factored"

    @property
    def names(self) -> Sequence[str]:
        return _names(self.stages.size, len(self.goals))

    @property
    def factors(self) -> Floats:
        stages, goals = np.eye(self.stages.size), np.eye(len(self.goals))
        parts = stages.repeat(len(goals), axis=1), np.tile(goals, len(stages))
        return np.concatenate(parts).astype(np.float32)

    def assign(self, states: Inputs) -> Ints:
        goals = nearest(presence(states, self.terms), self.goals)
        return self.stages.assign(states) * len(self.goals) + goals

    def classify(self, reading: Reading, states: Inputs | None) -> Ints:
        assert states is not None
        return self.assign(states)


@lru_cache(maxsize=16)
def _names(stages: int, goals: int) -> Sequence[str]:
    return [f"stage {s + 1}/goal {g + 1}" for s in range(stages) for g in range(goals)]


def presence(states: Inputs, terms: Ints) -> Floats:
    """Whether each state has each of these sparse columns."""
    return (_dense(states, terms) > 0).astype(np.float32)


def _dense(states: Inputs, columns: Ints) -> Floats:
    """Some sparse columns. SciPy's indexing is too slow for serving, and copies a whole log."""
    bags = states.sparse
    places = np.full(bags.width, -1)
    places[columns] = np.arange(len(columns))
    dense = np.zeros((len(states), len(columns)), np.float32)
    _scatter(bags.columns, bags.weights, bags.offsets, places, dense)
    return dense


@compiled
def _scatter(columns: Ints, weights: Floats, offsets: Ints, places: Ints, dense: Floats) -> None:
    for row in range(len(dense)):
        for entry in range(offsets[row], offsets[row + 1]):
            if places[columns[entry]] >= 0:
                dense[row, places[columns[entry]]] += weights[entry]


def split_columns(experience: Experience) -> tuple[Ints, Ints]:
    """The standing terms that tell dialogues apart, and the observed columns that change.

    Both are judged on the newest states.
    """
    first = max(len(experience) - _MOST_STATES, 0)
    newest = experience.states.sparse[np.arange(first, len(experience))]
    present = (newest.to_scipy() > 0).astype(np.float32)
    sources, starts = (each[each >= first] for each in (experience.continued, experience.starts))
    before, after = present[sources - first], present[experience.successors[sources] - first]
    kept, opened = before.multiply(after).sum(axis=0), present[starts - first].sum(axis=0)
    appeared = after.sum(axis=0) - kept
    standing: Flags = (kept >= _STEADY * before.sum(axis=0)) & (appeared <= (1 - _STEADY) * opened)

    terms = _largest(np.where(standing, opened * (len(starts) - opened), 0), 8 * _MOST_TERMS)
    # A term is known as just said, lately said and ever said. One of the three will do.
    marks = np.random.default_rng(0).random(present.shape[0]) @ present[:, terms]
    terms = terms[np.sort(np.unique(marks, return_index=True)[1])][:_MOST_TERMS]
    changing = experience.observed[: len(standing)] & ~standing
    return terms, _largest(np.where(changing, present.sum(axis=0), 0), _MOST_COLUMNS)


def learn_stages(
    experience: Experience, columns: Ints, kinds: Ints, rng: np.random.Generator
) -> Stages:
    """`kinds` numbers the action taken in each state.

    Wordings that come before and after the same things are merged first, and the merging stops
    where the marginal likelihood of the logged transitions is highest.
    """
    from scipy.cluster.hierarchy import cut_tree, ward  # Serving loads this module.

    if not len(columns):
        return Stages(columns, np.zeros((1, 0), np.float32), np.zeros(1, np.int64))
    sample = experience.states[rng.permutation(len(experience))[:_MOST_POINTS]]
    centroids = centroids_of(_dense(sample, columns), _MOST_WORDINGS, rng)
    size = len(centroids)
    unmerged = Stages(columns, centroids, np.arange(size))
    if size == 1 or not len(experience.continued):
        return unmerged
    wordings = unmerged.assign(experience.states)
    acted = np.flatnonzero((experience.successors >= 0) | experience.ended)
    following = np.where(experience.ended, size, wordings[experience.successors])
    counts = np.zeros((size, kinds.max() + 1, size + 1))
    np.add.at(counts, (wordings[acted], kinds[acted], following[acted]), 1)

    views = counts.sum(axis=1), counts.sum(axis=1).T[:size], counts.sum(axis=0).T[:size]
    profiles = np.hstack([np.sqrt(each / each.sum(axis=1).clip(1)[:, None]) for each in views])
    cuts = cut_tree(ward(profiles)).T.astype(np.int64)
    return Stages(columns, centroids, max(cuts, key=lambda groups: _evidence(counts, groups)))


def log_evidence(counts: NDArray[np.floating], prior: NDArray[np.floating]) -> Floats:
    """The log-probability of draws with these counts, under a Dirichlet prior on the last axis."""
    total = prior.sum(axis=-1)
    each = (gammaln(counts + prior) - gammaln(prior)).sum(axis=-1)
    evidence: Floats = each + gammaln(total) - gammaln(counts.sum(axis=-1) + total)
    return evidence


def _evidence(counts: Doubles, groups: Ints) -> float:
    """log Π P(next stage or end | stage, action) P(wording | its stage)"""
    members = np.eye(groups.max() + 2)[np.append(groups, groups.max() + 1)]
    merged = np.tensordot(members[:-1, :-1].T, counts @ members, 1)
    usual = merged.sum(axis=1, keepdims=True) + 1 / merged.shape[2]
    moves = log_evidence(merged, _CONCENTRATION * usual / usual.sum(axis=2, keepdims=True)).sum()
    # The prior is centred on where each stage usually leads, which has to be paid for too.
    moves -= np.log(merged.sum(axis=(1, 2)) + 1) @ (merged.any(axis=1).sum(axis=1) - 1).clip(0) / 2
    arrivals = counts.sum(axis=(0, 1))[:-1]
    worded = (arrivals[groups == stage] for stage in range(groups.max() + 1))
    return float(moves + sum(log_evidence(each, np.ones_like(each)) for each in worded))


def _largest(scores: Floats, most: int) -> Ints:
    order = np.argsort(-scores, kind="stable")[:most]
    return order[scores[order] > 0]
