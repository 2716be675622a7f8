"""Works out a Bottleneck policy's `Novelty`, from its log and its simulator."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nextact_models.algorithms.material import Material
from nextact_models.simulator.bottleneck import pools_of
from nextact_models.simulator.experience import Experience
from nextact_models.simulator.fitting import Model
from nextact_models.simulator.kinds import presence, ranks_of, reply_kinds
from nextact_models.simulator.novelty import Novelty, lures_of
from nextact_models.text.arrays import Flags, Floats, Ints, owners_of

_MOST_TERMS, _MOST_FAMILIES, _DEEPEST = 128, 6, 3
_RARE_SHARE = 1 / 12
_OPTIMISM = 1.5
_PRIOR_TRIES = 3.0
_UNCHARTED = 150
"""With so many transitions, the chance that the next leads somewhere new is taken as a half."""
_FADING, _SWEEPS = 0.9, 6


def find_novelty(material: Material, model: Model, values: Floats) -> Novelty:
    """`values` solve the simulator."""
    experience, offers, simulator = material.experience, model.offers, model.simulator
    q, starts = simulator.q(values), offers.offsets[:-1]
    best = np.maximum.reduceat(q, starts)
    terms, weights = _answers(material)
    places = terms, reply_kinds(experience), _stages(material)
    tries = _Tries.of(experience, *places)
    doubts = _variances(experience, model, q, best, tries)[:, None] / (1 + tries.counts())
    bonuses = (_OPTIMISM * weights[:, None, None] * np.sqrt(doubts)).astype(np.float32)

    network, abstract = model.descent.network, material.grouping.states[offers.states]
    forecasts = offers.forecasts(experience, network)
    chances = np.concatenate([network.expect(each)[1].mean(0) for each in forecasts])
    pools = pools_of(np.eye(chances.shape[1], dtype=np.float32)[abstract])
    rows = experience.states.sparse[offers.states], experience.actions.sparse[offers.rows]
    given = rows[0].arrays, rows[1].arrays, owners_of(offers.offsets), chances.T[None].copy()
    onward, lures = np.zeros(chances.shape[1], np.float32), np.zeros_like(q)
    beyond, gains = np.zeros_like(bonuses.sum(axis=0)), np.full(len(experience), np.nan, np.float32)
    unseen = bonuses[..., 0].max(initial=0) / (1 + (len(experience.continued) / _UNCHARTED) ** 2)
    for _ in range(_SWEEPS):
        lures_of(*given, (*places, bonuses, onward, beyond), lures)
        gains[offers.states] = np.maximum.reduceat(q + lures, starts) - best
        onward = _FADING * (pools @ gains[offers.states]).clip(unseen)
        beyond = _FADING * tries.average(
            np.where(experience.ended, 0, gains[experience.successors])
        )
    return Novelty(*places, bonuses, onward, beyond, float(best[simulator.starts].mean()))


class _Tries(NamedTuple):
    """The turns of which all that came of them is known. The rest have a row for each."""

    turns: Ints
    heard: csr_array
    sent: csr_array
    reached: Flags
    """The first stage is always reached."""

    @classmethod
    def of(cls, experience: Experience, terms: Ints, kinds: Ints, stages: Ints) -> _Tries:
        tried = (experience.taken >= 0) & np.isfinite(experience.earned)
        turns = np.flatnonzero(tried & (experience.ended | (experience.successors >= 0)))
        states, actions = experience.states.sparse, experience.actions.sparse
        later = presence(states, stages)[turns].toarray()[:, 1:] > 0
        reached = np.column_stack((np.ones(len(turns), np.bool_), later))
        sent = presence(actions[experience.taken[turns]], kinds)
        return cls(turns, presence(states, terms)[turns], sent, reached)

    def counts(self) -> Floats:
        """By term, kind and stage. A repeat's stage pools the terms, or tries would spread thin."""
        counts = np.tile(self.sent.T @ self.reached, (self.heard.shape[1], 1, 1))
        for stage in (0, *range(1, counts.shape[2], _DEEPEST)):
            within = np.flatnonzero(self.reached[:, stage])
            counts[..., stage] = (self.heard[within].T @ self.sent[within]).toarray()
        return counts

    def average(self, values: Floats) -> Floats:
        """Of the turns' finite values and one zero, by kind and stage."""
        known = self.reached & np.isfinite(values[self.turns, None])
        sums = self.sent.T @ np.where(known, values[self.turns, None], 0)
        means: Floats = (sums / (1 + self.sent.T @ known)).astype(np.float32, order="C")
        return means


def _variances(
    experience: Experience, model: Model, q: Floats, best: Floats, tries: _Tries
) -> Floats:
    """Of the temporal differences that follow each kind."""
    offers = model.offers
    worths, expected = np.full((2, len(experience)), np.nan, np.float32)
    places = (experience.taken - experience.offsets[:-1])[offers.states].clip(0)
    worths[offers.states], expected[offers.states] = best, q[offers.offsets[:-1] + places]
    future = np.where(experience.ended, 0, model.simulator.discount * worths[experience.successors])
    squares = np.square(experience.earned + future - expected)[tries.turns]
    known = np.flatnonzero(np.isfinite(squares))
    prior, sent = _PRIOR_TRIES * squares[known].sum() / max(len(known), 1), tries.sent[known]
    variances: Floats = (squares[known] @ sent + prior) / (sent.sum(axis=0) + _PRIOR_TRIES)
    return variances


def _answers(material: Material) -> tuple[Ints, Floats]:
    """A place for each of the commonest of the user's terms that have a family, and its weight.

    What follows a rare wording is hardly worth knowing, and would stay untried for ever.
    """
    reader, heard = material.log.reader, _heard(material)
    terms = np.full(material.experience.states.sparse.width, -1)
    terms[reader.latest] = ranks = ranks_of(heard, _MOST_TERMS)
    kept = np.flatnonzero(ranks >= 0)[ranks[ranks >= 0].argsort()]
    families = reader.families[kept]
    shares = heard[kept] / np.bincount(families, heard[kept])[families]
    return terms, np.sqrt(np.minimum(shares / _RARE_SHARE, 1), dtype=np.float32)


def _stages(material: Material) -> Ints:
    """A place, from 1, for having heard each of the commonest families once, twice and thrice."""
    reader, heard = material.log.reader, _heard(material)
    stages = np.full(material.experience.states.sparse.width, -1)
    totals = np.bincount(reader.families[heard > 0], heard[heard > 0])
    for family, rank in enumerate(ranks_of(totals, _MOST_FAMILIES).tolist()):
        if rank >= 0:
            once, *again = 1 + rank * _DEEPEST + np.arange(_DEEPEST)
            stages[reader.latest[reader.families == family]] = once
            stages[reader.tallies[family, : len(again)]] = again
    return stages


def _heard(material: Material) -> Ints:
    """How often users said each term, if it has a family."""
    reader = material.log.reader
    return np.where(reader.families >= 0, material.experience.states.uses[reader.terms], 0)
