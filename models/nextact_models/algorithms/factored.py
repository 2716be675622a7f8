"""The factored abstraction and its policy, for a log of dialogues."""

from typing import NamedTuple

import numpy as np

from nextact_models.abstraction.actions import Replies
from nextact_models.abstraction.factored import Factors
from nextact_models.algorithms.transitions import Log
from nextact_models.simulator.factored import Factored, fit_factored
from nextact_models.simulator.table import Table
from nextact_models.text.arrays import Ints


class Counted(NamedTuple):
    fitted: Factored
    table: Table

    @property
    def factors(self) -> Factors:
        return self.fitted.factors


def count_log(log: Log, folds: Ints, discount: float, rng: np.random.Generator) -> Counted:
    experience = log.experience
    offered = [each for turn in log.turns for each in turn.situation.candidates]
    replies = Replies.of([offered[row] for row in experience.taken.tolist() if row >= 0])
    fitted = fit_factored(experience, replies.assign(offered), replies.size, folds, discount, rng)
    return Counted(fitted, Table(replies, fitted.q))
