"""Logged turns as one version sees them. Scoring is most of a lesson's cost, so it is kept."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nextact_models.dialogue.history import Turn
from nextact_models.dialogue.objective import Objective, Yardstick
from nextact_models.dialogue.situation import Situation
from nextact_models.online.filters import Doubles
from nextact_models.policy.basis import Basis
from nextact_models.policy.builtin import load_starter
from nextact_models.policy.head import costs_of
from nextact_models.policy.scorer import Scorer
from nextact_models.simulator.bottleneck import soft_maximum, temperature_of
from nextact_models.text.arrays import Ints

_KEPT = 30_000
"""Candidates and messages."""
_BATCH = 32
_SAME = 1e-6


class View(NamedTuple):
    situation: Situation
    basis: Basis
    label: Doubles
    """What the version expects of each candidate's label."""
    outcome: Doubles
    """What it expects of each candidate's outcome, before cost."""
    costs: Doubles
    eligible: Ints
    softened: float
    """How much less than its best candidate the version takes this state to be worth."""
    planned: bool
    """The version has an outcome network."""

    def worth(self, yardstick: Yardstick) -> Doubles:
        """Outcome less cost. A cost is clipped as it is in the turn's own worth."""
        worth: Doubles = self.outcome - self.costs.clip(-yardstick.limit, yardstick.limit)
        return worth

    def source(self, candidate: int) -> int:
        return int(self.basis.marks.keys[candidate, 1])


class Views:
    def __init__(self, scorer: Scorer, objective: Objective) -> None:
        self._scorer, self._objective = scorer, objective
        self._views: dict[str, View] = {}
        self._size = 0

    def of(self, turn: Turn) -> View:
        view = self._views.get(turn.decision_id)
        if not view or (view.situation is not turn.situation and view.situation != turn.situation):
            self.prepare([turn])
        return self._views[turn.decision_id]

    def prepare(self, turns: Sequence[Turn]) -> None:
        """Several times faster than one at a time, but the last bits then depend on the batch."""
        for start in range(0, len(turns), _BATCH):
            if self._size > _KEPT:
                self.forget()
            self._score(turns[start : start + _BATCH])

    def forget(self) -> None:
        self._views, self._size = {}, 0

    def fitted_outputs(self, turns: Sequence[Turn]) -> Ints:
        """The weights of the version's outputs, but for those that are still the starter's."""
        sample = [turn.situation for turn in turns[-_BATCH:]]
        scorers = self._scorer, load_starter(self._scorer.weights.encoder_setting)
        own, starter = (each.basis(each.score(sample)).dense for each in scorers)
        outputs = self._scorer.head.slots.outputs
        if own.shape != starter.shape:
            return outputs
        fitted: Ints = outputs[np.abs(own - starter).max(axis=0)[outputs] > _SAME]
        return fitted

    def _score(self, turns: Sequence[Turn]) -> None:
        scored = self._scorer.score([turn.situation for turn in turns])
        trained, basis = self._scorer.yardstick, self._scorer.basis(scored)
        q, zero = scored.q.astype(np.float64), np.zeros(len(scored.q))
        label, outcome = (q, zero) if trained.labels_only else (zero, trained.scale * q)
        costs = self._objective.cost * costs_of(scored.reading.candidates)
        offsets, softened = scored.reading.offsets, np.zeros(len(turns))
        if planned := scored.sight.layer is not None:
            net = (scored.q - costs.clip(-trained.limit, trained.limit) / trained.scale).astype(
                np.float32
            )
            hard, soft = (
                soft_maximum(net, offsets, each) for each in (0.0, temperature_of(trained))
            )
            softened = trained.scale * (hard - soft).astype(np.float64)
        for number, bounds in enumerate(pairwise(offsets.tolist())):
            situation, rows = turns[number].situation, slice(*bounds)
            marks, states = basis.marks.rows(*bounds), basis.states.rows(number, number + 1)
            own = Basis(basis.dense[rows], marks, states, basis.owner[rows] - number, None)
            eligible = [index for index, each in enumerate(situation.candidates) if each.eligible]
            self._views[turns[number].decision_id] = View(
                situation,
                own,
                label[rows],
                outcome[rows],
                costs[rows],
                np.array(eligible or [0]),
                float(softened[number]),
                planned,
            )
            self._size += len(situation.candidates) + len(situation.messages)
