"""Works out a Bottleneck policy's `Novelty`, from its log and its simulator."""

import numpy as np

from nextact_models.algorithms.material import Material
from nextact_models.simulator.bottleneck import pools_of
from nextact_models.simulator.experience import Experience
from nextact_models.simulator.fitting import Model
from nextact_models.simulator.kinds import presence, ranks_of, reply_kinds
from nextact_models.simulator.novelty import Novelty, lures_of
from nextact_models.text.arrays import Floats, Ints, owners_of

_MOST_TERMS = 128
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
    terms, kinds = _answers(material), reply_kinds(experience)
    bonuses = _bonuses(experience, model, q, best, terms, kinds)

    network, abstract = model.descent.network, material.grouping.states[offers.states]
    forecasts = offers.forecasts(experience, network)
    chances = np.concatenate([network.expect(each)[1].mean(0) for each in forecasts])
    pools = pools_of(np.eye(chances.shape[1], dtype=np.float32)[abstract])
    rows = experience.states.sparse[offers.states], experience.actions.sparse[offers.rows]
    given = rows[0].arrays, rows[1].arrays, owners_of(offers.offsets), chances.T[None].copy()
    onward, lures = np.zeros(chances.shape[1], np.float32), np.zeros_like(q)
    unseen = bonuses.max(initial=0) / np.float32(1 + (len(experience.continued) / _UNCHARTED) ** 2)
    for _ in range(_SWEEPS):
        lures_of(*given, (terms, kinds, bonuses, onward), lures)
        onward = _FADING * (pools @ (np.maximum.reduceat(q + lures, starts) - best)).clip(unseen)
    return Novelty(terms, kinds, bonuses, onward, float(best[simulator.starts].mean()))


def _bonuses(
    experience: Experience, model: Model, q: Floats, best: Floats, terms: Ints, kinds: Ints
) -> Floats:
    """A try counts once all that came of it is known. The spreads are of temporal differences."""
    offers, tried = model.offers, (experience.taken >= 0) & np.isfinite(experience.earned)
    tried &= experience.ended | (experience.successors >= 0)
    heard = presence(experience.states.sparse, terms)[np.flatnonzero(tried)]
    sent = presence(experience.actions.sparse[experience.taken.clip(0)], kinds)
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


def _answers(material: Material) -> Ints:
    """A place for each of the commonest of the user's terms that have a family."""
    states, reader = material.experience.states, material.log.reader
    heard = np.where(reader.families >= 0, states.uses[reader.terms], 0)
    terms = np.full(states.sparse.width, -1)
    terms[reader.latest] = ranks_of(heard, _MOST_TERMS)
    return terms
