"""A Bottleneck Simulator over (stage, goal), fitted by counting. A few rewards are enough for it.

    Q(z, g, a) = R(z, g, a) + γ (1 − P(end | z, g, a)) Σ_z′ P(z′ | z, a) V(z′, g)

Stages move alike under every goal. What an action earns in a stage, and whether it ends the
dialogue, may hinge on one standing term. We average over which term that is, by its posterior.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from nextact_models.abstraction.factored import (
    Factors,
    learn_stages,
    log_evidence,
    presence,
    split_columns,
)
from nextact_models.simulator.bottleneck import Simulator, pools_of
from nextact_models.simulator.experience import Experience
from nextact_models.text.arrays import Flags, Floats, Ints, owners_of, select_runs

_CONCENTRATION = 0.5
_LIKELY = 0.1
_MOST_STATES = 192
_POOL = 12
_FEW_TRIES = 3
_ENDS = 2
"""The outcomes from this one on end the dialogue."""


@dataclass(frozen=True)
class Factored:
    factors: Factors
    q: Floats
    """The value of each kind of action in each abstract state, before its known cost."""
    held_out: Floats
    """What each logged action was expected to earn, by rules that had not seen its fold."""
    coverage: float
    """The share of the actions on offer whose kind was tried a few times in their stage."""
    surprises: Floats
    """−log of the chance of each next stage or ending: held out, in training, and by frequency."""


@dataclass(frozen=True)
class _Rules:
    """For each cell, a stage with a kind of action: its chance of each outcome, by term."""

    weights: Floats
    """The posterior that the cell hinges on each term."""
    usual: Floats
    """The chances when no term is present."""
    shifts: Floats
    """What each term adds to them."""

    @classmethod
    def of(cls, cells: Ints, terms: Floats, outcomes: Floats, size: int) -> _Rules:
        seen, rows = np.unique(cells, return_inverse=True)
        tally = csr_array(
            (np.ones(len(rows)), (rows, np.arange(len(rows)))), (len(seen), len(rows))
        )
        overall = outcomes.sum(axis=0) + 0.01
        prior = _CONCENTRATION * overall / overall.sum()
        # A last term that is never present stands for hinging on nothing.
        terms = np.pad(terms, ((0, 0), (0, 1)))
        present = np.stack([tally @ (terms * each[:, None]) for each in outcomes.T], axis=2)
        absent = (tally @ outcomes)[:, None] - present
        evidence = log_evidence(present, prior) + log_evidence(absent.clip(0), prior)
        evidence[:, -1] += np.log(terms.shape[1])
        weights = softmax(evidence, axis=1)
        with_it, without = (
            weights[..., None] * _shares(each + prior) for each in (present, absent)
        )

        usual = np.tile(_shares(prior), (size, 1))
        shifts = np.zeros((size, terms.shape[1] - 1, len(prior)), np.float32)
        usual[seen], shifts[seen] = without.sum(axis=1), (with_it - without)[:, :-1]
        return cls(weights[:, :-1], usual, shifts)

    def chances(self, cells: Ints, terms: Floats) -> Floats:
        shifted = np.einsum("nt,nto->no", terms, self.shifts[cells])
        chances: Floats = self.usual[cells] + shifted
        return chances


def fit_factored(
    experience: Experience,
    kinds: Ints,
    count: int,
    folds: Ints,
    discount: float,
    rng: np.random.Generator,
) -> Factored:
    """`kinds` sorts the actions on offer into `count` kinds, of which 0 holds the unknown ones."""
    taken = kinds[experience.taken]
    terms, columns = split_columns(experience)
    learned = learn_stages(experience, columns, taken, rng)
    stages, size = learned.assign(experience.states), learned.size
    cells, standing = stages * count + taken, presence(experience.states, terms)
    outcomes, amounts = _outcomes(experience, cells)
    known = np.isfinite(outcomes[:, 0])

    following = np.where(experience.ended, size, stages[experience.successors])

    def counted(rows: Flags) -> tuple[_Rules, Floats]:
        rules = _Rules.of(cells[rows], standing[rows], outcomes[rows], size * count)
        return rules, _moves(cells[rows], following[rows], size, count)

    def forecast(rules: _Rules, moves: Floats, rows: Flags) -> tuple[Floats, Floats]:
        """What each was expected to earn, and the chance of what followed it."""
        chances = rules.chances(cells[rows], standing[rows])
        going_on, led = chances[:, :_ENDS].sum(axis=1), following[rows]
        moved = going_on * moves[cells[rows], led.clip(max=size - 1)]
        return chances @ amounts, np.where(led == size, 1 - going_on, moved)

    held_out, unseen = np.zeros((2, len(experience)), np.float32)
    for held in folds == np.unique(folds)[:, None]:
        held_out[held], unseen[held] = forecast(*counted(known & ~held), held)
    rules, moves = counted(known)
    usual = np.bincount(following[known])[following[known]] / max(int(known.sum()), 1)
    chances = np.array([unseen[known], forecast(rules, moves, known)[1], usual], np.float32)
    surprises = -np.log(chances.clip(1e-6))

    relevant = rules.weights.max(axis=0, initial=0) > _LIKELY
    goals, uses = np.unique(standing[:, relevant], axis=0, return_counts=True)
    goals = goals[np.argsort(-uses, kind="stable")[: _MOST_STATES // size]]
    factors = Factors(learned, terms[relevant], goals)
    members = factors.assign(experience.states) % len(goals)

    order = rng.permutation(len(experience))
    pooled = np.concatenate([order[stages[order] == each][:_POOL] for each in range(size)])
    rows, offsets = select_runs(experience.offsets, pooled)
    offered = stages[pooled][owners_of(offsets)] * count + kinds[rows]
    pools = pools_of(np.eye(size, dtype=np.float32)[stages[pooled]])
    q = np.zeros((size, len(goals), count), np.float32)
    for goal in range(len(goals)):
        chances = rules.usual + standing[members == goal].mean(axis=0) @ rules.shifts
        rewards, going_on = chances @ amounts, chances[:, :_ENDS].sum(axis=1, keepdims=True) * moves
        net = rewards[offered] - experience.costs[rows]
        simulator = Simulator(net, going_on[offered], offsets, pools, pooled[:0], discount, 0.0)
        q[:, goal] = (rewards + discount * going_on @ simulator.solve()).reshape(size, count)
    tries = np.bincount(cells[known], minlength=size * count)
    coverage = ((tries[offered] >= _FEW_TRIES) & (kinds[rows] > 0)).mean()
    return Factored(factors, q.reshape(-1, count), held_out, float(coverage), surprises)


def _outcomes(experience: Experience, cells: Ints) -> tuple[Floats, Floats]:
    """Each action's share in four outcomes, or NaN, and what each outcome earns.

    They are going on and ending, each with the least reward seen and with the most.
    """
    rated = np.isfinite(experience.ratings)
    size = int(cells.max()) + 1
    totals = np.bincount(cells[rated], experience.ratings[rated], size)
    typical = totals / (np.bincount(cells[rated], minlength=size) + 1)
    ratings = np.where(rated, experience.ratings, typical[cells] * experience.ended)
    earned = experience.rewards + ratings
    outcomes, amounts = np.full((len(earned), 4), np.nan), np.zeros((2, 2), np.float32)
    for side, rows in enumerate((experience.successors >= 0, experience.ended)):
        if (rows := rows & np.isfinite(earned)).any():
            least, most = amounts[side] = earned[rows].min(), earned[rows].max()
            shares = (earned[rows] - least) / max(most - least, 1e-9)
            outcomes[rows] = 0
            outcomes[rows, 2 * side], outcomes[rows, 2 * side + 1] = 1 - shares, shares
    return outcomes.astype(np.float32), amounts.ravel()


def _moves(cells: Ints, following: Ints, size: int, count: int) -> Floats:
    """Each cell's chance of each next stage. An action that was never tried does the usual."""
    counts = np.zeros((size * count, size), np.float32)
    np.add.at(counts, (cells[following < size], following[following < size]), 1)
    usual = _shares(counts.reshape(size, count, size).sum(axis=1) + 0.01)
    return _shares(counts + _CONCENTRATION * usual.repeat(count, axis=0))


def _shares(counts: Floats) -> Floats:
    shares: Floats = counts / counts.sum(axis=-1, keepdims=True)
    return shares
