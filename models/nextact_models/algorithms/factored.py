"""The factored abstraction and its policy, for a log of dialogues."""

from typing import NamedTuple

import numpy as np

from nextact_models.abstraction.actions import Replies
from nextact_models.abstraction.factored import Factors
from nextact_models.algorithms.transitions import Log
from nextact_models.simulator.factored import fit_factored
from nextact_models.simulator.table import Table
from nextact_models.text.arrays import Floats, Ints


class Counted(NamedTuple):
    factors: Factors
    table: Table
    held_out: Floats
    """What each turn was expected to earn, by rules that had not seen its dialogue."""
    coverage: float
    """The share of candidates that were tried a few times in their stage."""


def count_log(log: Log, folds: Ints, discount: float, rng: np.random.Generator) -> Counted:
    experience = log.experience
    offered = [each for turn in log.turns for each in turn.situation.candidates]
    replies = Replies.of([offered[row] for row in experience.taken.tolist() if row >= 0])
    fitted = fit_factored(experience, replies.assign(offered), replies.size, folds, discount, rng)
    return Counted(fitted.factors, Table(replies, fitted.q), fitted.held_out, fitted.coverage)
