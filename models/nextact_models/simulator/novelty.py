"""What is still to be found out: the replies that were seldom tried after each thing users say.

The outcome network tells answers apart only once it has seen that they matter, and a policy that
never asks never shows it that. So exploration is optimistic about each pair of a user's term t and
a kind of reply k, by the spread σ of what follows that kind and the n tries of the pair:

    bonus(s, a) = max over the kinds k in a of  c σ_k √(Σ_t 1 / (1 + n_tk))
    lure(s, a)  = max(bonus(s, a), 0.9 Σ_z P(z | s, a) U(z))
    U(z)        = mean over the pool of z of  max_a (Q + lure) − max_a Q

The terms are the user's latest of each family, and their doubts add as variances do. A question is
then worth asking for the untried pairs that its answers open up, even after another was answered.
The maximum keeps a loop from collecting one bonus twice, and the 0.9 from putting it off. While
few turns have led on to another, U is at least the largest bonus: most answers are yet to be heard.
"""

import numpy as np
from msgspec import Struct

from nextact_models.text.arrays import Floats, Ints, Sparse
from nextact_models.text.compiled import compiled

Tables = tuple[Ints, Ints, Floats, Floats]
NO_NOVELTY: Tables = (
    np.zeros(0, np.int64),
    np.zeros(0, np.int64),
    np.zeros((0, 0), np.float32),
    np.zeros(0, np.float32),
)


class Novelty(Struct, frozen=True):
    terms: Ints
    """The row of `bonuses` for each sparse column of a state, or −1."""
    kinds: Ints
    """The column of `bonuses` for each sparse column of an action, or −1."""
    bonuses: Floats
    onward: Floats
    """0.9 U, for each abstract state."""
    par: float
    """What a dialogue is worth when it opens. Where less is expected, more may be unknown."""

    def __post_init__(self) -> None:
        sizes = zip((self.terms, self.kinds), self.bonuses.shape, strict=True)
        if any(places.max(initial=-1) >= size for places, size in sizes):
            raise ValueError("the novelty's arrays do not fit together")

    @property
    def tables(self) -> Tables:
        return self.terms, self.kinds, self.bonuses, self.onward


@compiled
def lures_of(
    states: Sparse, actions: Sparse, owners: Ints, chances: Floats, tables: Tables, lures: Floats
) -> None:
    """Fills in `lures`. `chances` are by member, abstract state and action."""
    terms, kinds, bonuses, onward = tables
    for row in range(len(owners) if bonuses.size else 0):
        lure = 0.0
        for member in range(len(chances)):
            for state in range(len(onward)):
                lure += chances[member, state, row] * onward[state] / len(chances)
        for entry in range(actions[2][row], actions[2][row + 1]):
            kind, doubt = kinds[actions[0][entry]], 0.0
            for at in range(states[2][owners[row]], states[2][owners[row] + 1] if kind >= 0 else 0):
                term = terms[states[0][at]]
                if term >= 0:
                    doubt += bonuses[term, kind] ** 2
            lure = max(lure, np.sqrt(doubt))
        lures[row] = lure
