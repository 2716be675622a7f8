"""Works out a Bottleneck policy's `Novelty`, from its log and its simulator."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nextact_models.algorithms.material import Material
from nextact_models.simulator.bottleneck import pools_of
from nextact_models.simulator.experience import Experience
from nextact_models.simulator.fitting import Model
from nextact_models.simulator.novelty import Novelty, lures_of
from nextact_models.text.arrays import Bags, Floats, Ints, owners_of

_MOST_TERMS, _MOST_KINDS = 128, 64
_OPTIMISM = 1.5
_PRIOR_TRIES = 3.0
_FADING, _SWEEPS = 0.75, 6


def find_novelty(material: Material, model: Model, values: Floats) -> Novelty:
    """`values` solve the simulator."""
    experience, offers, simulator = material.experience, model.offers, model.simulator
    q, starts = simulator.q(values), offers.offsets[:-1]
    best = np.maximum.reduceat(q, starts)
    terms, kinds = _places(material)
    bonuses = _bonuses(experience, model, q, best, terms, kinds)

    network, abstract = model.descent.network, material.grouping.states[offers.states]
    forecasts = offers.forecasts(experience, network)
    chances = np.concatenate([network.expect(each)[1].mean(0) for each in forecasts])
    pools = pools_of(np.eye(chances.shape[1], dtype=np.float32)[abstract])
    rows = experience.states.sparse[offers.states], experience.actions.sparse[offers.rows]
    given = rows[0].arrays, rows[1].arrays, owners_of(offers.offsets), chances.T[None].copy()
    onward, lures = np.zeros(chances.shape[1], np.float32), np.zeros_like(q)
    for _ in range(_SWEEPS):
        lures_of(*given, (terms, kinds, bonuses, onward), lures)
        onward = _FADING * (pools @ (np.maximum.reduceat(q + lures, starts) - best))
    return Novelty(terms, kinds, bonuses, onward, float(best[simulator.starts].mean()))


def _bonuses(
    experience: Experience, model: Model, q: Floats, best: Floats, terms: Ints, kinds: Ints
) -> Floats:
    """A try counts once all that came of it is known. The spreads are of temporal differences."""
    offers, tried = model.offers, (experience.taken >= 0) & np.isfinite(experience.earned)
    tried &= experience.ended | (experience.successors >= 0)
    heard = _present(experience.states.sparse, terms)[np.flatnonzero(tried)]
    sent = _present(experience.actions.sparse[experience.taken.clip(0)], kinds)
    tries = (heard.T @ sent[np.flatnonzero(tried)]).toarray()

    worths, expected = np.full((2, len(experience)), np.nan, np.float32)
    places = (experience.taken - experience.offsets[:-1])[offers.states].clip(0)
    worths[offers.states], expected[offers.states] = best, q[offers.offsets[:-1] + places]
    future = np.where(experience.ended, 0, model.simulator.discount * worths[experience.successors])
    squares = np.square(experience.earned + future - expected)
    known = np.flatnonzero(tried & np.isfinite(squares))
    prior = _PRIOR_TRIES * squares[known].sum() / max(len(known), 1)
    variances = (squares[known] @ sent[known] + prior) / (sent[known].sum(axis=0) + _PRIOR_TRIES)
    bonuses: Floats = (_OPTIMISM * np.sqrt(variances / (1 + tries))).astype(np.float32)
    return bonuses


def _present(rows: Bags, places: Ints) -> csr_array:
    """Which places each row has a column in."""
    kept = (places >= 0)[rows.columns]
    cells = owners_of(rows.offsets)[kept], places[rows.columns[kept]]
    shape = len(rows.offsets) - 1, places.max(initial=-1) + 1
    return csr_array((np.ones(len(cells[0]), np.bool_), cells), shape=shape).astype(np.float32)


def _places(material: Material) -> tuple[Ints, Ints]:
    """The commonest of the user's terms that have a family, and the commonest kinds of reply."""
    experience, reader = material.experience, material.log.reader
    families, columns = reader.families, reader.terms
    heard, offered = (each.uses[columns] for each in (experience.states, experience.actions))
    terms = np.full(experience.states.sparse.width, -1)
    terms[reader.remembered] = _ranks(np.where(families >= 0, heard, 0), _MOST_TERMS)
    whole = reader.words.heights > 0.9
    named = np.where(families >= 0, len(columns) + families, np.arange(len(columns)))
    uses = np.bincount(named, offered * (whole | (families >= 0)))
    kinds = np.full(experience.actions.sparse.width, -1)
    kinds[columns] = _ranks(uses, _MOST_KINDS)[named]
    return terms, kinds


def _ranks(uses: NDArray[Any], most: int) -> Ints:
    ranks = np.argsort(-uses, kind="stable").argsort()
    return np.where((ranks < most) & (uses > 0), ranks, -1)
