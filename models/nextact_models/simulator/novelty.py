"""What is still to be found out: the replies that were seldom tried after each thing users say.

The outcome network tells answers apart only once it has seen that they matter, and a policy that
never asks never shows it that. So exploration is optimistic about each pair of a user's term t and
a kind of reply k, by the spread σ of what follows that kind and the n tries of the pair:

    bonus(s, a) = max over the kinds k in a of  c σ_k √(Σ_t 1 / (1 + n_tk))
    lure(s, a)  = max(bonus(s, a), 0.9 Σ_z P(z | s, a) U(z))
    U(z)        = mean over the pool of z of  max_a (Q + lure) − max_a Q

The terms are the user's latest of each family, and their doubts add as variances do. A question is
then worth asking for the untried pairs that its answers open up, even after another was answered.
Tries are also counted within each *stage*: having heard some family once, twice or thrice. The
fewest stand for n, since a reply that failed before a check may work after it. An abstract state
forgets the stage, so a kind also lures by the U of the states that it has led to from this one.

The maximum keeps a loop from collecting one bonus twice, and the 0.9 from putting it off. While
few turns have led on to another, U is at least the largest bonus: most answers are yet to be heard.
"""

import numpy as np
from msgspec import Struct

from nextact_models.text.arrays import Floats, Ints, Sparse
from nextact_models.text.compiled import compiled

Tables = tuple[Ints, Ints, Ints, Floats, Floats, Floats]
NO_NOVELTY: Tables = (
    np.zeros(0, np.int64),
    np.zeros(0, np.int64),
    np.zeros(0, np.int64),
    np.zeros((0, 0, 0), np.float32),
    np.zeros(0, np.float32),
    np.zeros((0, 0), np.float32),
)


class Novelty(Struct, frozen=True):
    terms: Ints
    """The row of `bonuses` for each sparse column of a state, or −1."""
    kinds: Ints
    """The column of `bonuses` for each sparse column of an action, or −1."""
    stages: Ints
    """The layer of `bonuses` for each sparse column of a state, or −1. Layer 0 always applies."""
    bonuses: Floats
    onward: Floats
    """0.9 U, for each abstract state."""
    beyond: Floats
    """0.9 U of the states that each kind has led to from each stage."""
    par: float
    """What a dialogue is worth when it opens. Where less is expected, more may be unknown."""

    def __post_init__(self) -> None:
        sizes = zip((self.terms, self.kinds, self.stages), self.bonuses.shape, strict=True)
        overrun = any(places.max(initial=-1) >= size for places, size in sizes)
        if overrun or self.beyond.shape != self.bonuses.shape[1:]:
            raise ValueError("the novelty's arrays do not fit together")

    @property
    def tables(self) -> Tables:
        return self.terms, self.kinds, self.stages, self.bonuses, self.onward, self.beyond


@compiled
def lures_of(
    states: Sparse, actions: Sparse, owners: Ints, chances: Floats, tables: Tables, lures: Floats
) -> None:
    """Fills in `lures`. `chances` are by member, abstract state and action."""
    terms, kinds, stages, bonuses, onward, beyond = tables
    heard, reached = np.zeros(len(states[0]), np.int64), np.zeros(len(states[0]) + 1, np.int64)
    said = passed = 0
    for row in range(len(owners) if bonuses.size else 0):
        if not row or owners[row] != owners[row - 1]:
            said, passed = 0, 1
            for column in states[0][states[2][owners[row]] : states[2][owners[row] + 1]]:
                if terms[column] >= 0:
                    heard[said], said = terms[column], said + 1
                if stages[column] >= 0:
                    reached[passed], passed = stages[column], passed + 1
        lure = 0.0
        for member in range(len(chances)):
            for state in range(len(onward)):
                lure += chances[member, state, row] * onward[state] / len(chances)
        for entry in range(actions[2][row], actions[2][row + 1]):
            kind, doubt = kinds[actions[0][entry]], 0.0
            if kind < 0:
                continue
            for stage in range(passed):
                lure = max(lure, beyond[kind, reached[stage]])
            for at in range(said):
                bonus = 0.0
                for stage in range(passed):
                    bonus = max(bonus, bonuses[heard[at], kind, reached[stage]])
                doubt += bonus**2
            lure = max(lure, np.sqrt(doubt))
        lures[row] = lure
