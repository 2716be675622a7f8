"""Fine-tuning the Supervised network with its hidden layers frozen (Serban et al., 2018, E.3).

The paper trains the label layer alone, under an output that is fixed at 1 to 5. We train the output
too: a return does not lie between two labels, and our linear term bypasses the label layer.
"""

from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nextact_models.algorithms.material import Fitted, Material
from nextact_models.algorithms.survey import Survey
from nextact_models.policy.network import QNetwork
from nextact_models.policy.scorer import Scorer
from nextact_models.policy.weights import SECOND, WIDE
from nextact_models.simulator.adam import Adam
from nextact_models.text.arrays import Floats, Ints, select_runs

_BATCH, _STEPS_PER_CHECK = 256, 25
_FEWEST_CHECKS, _MOST_CHECKS = 4, 60
_MOST_HELD = 4000


class Tuned(NamedTuple):
    network: QNetwork
    merit: float


Loss = Callable[[QNetwork, Ints], Tensor]
"""Of a network, on some turns."""


class Tuning:
    """`weights` says how often each turn is to be drawn. A quarter of dialogues are held out."""

    def __init__(self, material: Material, surveyed: Survey, weights: Floats) -> None:
        self._material, self._survey = material, surveyed
        self.experience = material.log.experience
        self._weights = np.where(self.experience.taken >= 0, weights, 0).astype(np.float64)

    def taken(self, network: QNetwork, turns: Ints) -> Tensor:
        """The Q of the reply that was sent, before its cost."""
        return self._q(network, self.experience.taken[turns])

    def offered(self, network: QNetwork, turns: Ints) -> Tensor:
        """A row for each turn: the Q of each candidate less its cost, and then −∞."""
        rows, offsets = select_runs(self.experience.offsets, turns)
        counts = np.diff(offsets)
        present = torch.from_numpy(np.arange(counts.max()) < counts[:, None])
        q = self._q(network, rows) - torch.from_numpy(self.experience.costs[rows])
        return torch.full(present.shape, -torch.inf).masked_scatter(present, q)

    def run(
        self, loss: Loss, merit: Loss | None, rate: float = 0.01
    ) -> Generator[float, None, Tuned]:
        """The network of most `merit` on the held-out turns. Without one, nothing is held out."""
        rng, network = self._material.rng, self._material.labels.network.grown()
        usable = self._weights > 0
        if not usable.any():
            return Tuned(network, 0.0)
        held = usable & (self._material.folds < 2)
        seen = usable & ~held
        if merit is None or not (held.any() and seen.any()):
            held = seen = usable
        judged = self._draw(np.flatnonzero(held), min(_MOST_HELD, 8 * int(held.sum())))
        optimiser = Adam([network.labels, network.labels_bias, network.theta])
        best = Tuned(network, -np.inf)
        checks = int(np.clip(seen.sum() ** 0.5 / 4, _FEWEST_CHECKS, _MOST_CHECKS))
        for check in range(checks):
            drawn = self._draw(np.flatnonzero(seen), _STEPS_PER_CHECK * _BATCH)
            for batch in rng.permutation(drawn).reshape(-1, _BATCH):
                torch.autograd.backward(loss(network, batch))
                optimiser.step(rate)
            with torch.no_grad():
                reached = float(merit(network, judged)) if merit else 0.0
            if reached >= best.merit:
                best = Tuned(network.grown(), reached)
            yield (check + 1) / checks
        return best

    def fitted(self, tuned: Tuned, report: dict[str, object]) -> Fitted:
        material, network = self._material, tuned.network.requires_grad_(False)
        return Fitted(Scorer(network.frozen(), material.yardstick, material.naming), report)

    def _draw(self, turns: Ints, count: int) -> Ints:
        """Evenly spaced through the weights, so that a held-out figure has little noise."""
        reached = self._weights[turns].cumsum()
        places = (np.arange(count) + self._material.rng.random()) / count * reached[-1]
        drawn: Ints = turns[reached.searchsorted(places).clip(max=len(turns) - 1)]
        return drawn

    def _q(self, network: QNetwork, rows: Ints) -> Tensor:
        """The frozen layers' share of φ is known, so only the label chances are computed again."""
        phi = torch.from_numpy(self._survey.phi[rows])
        chances = torch.addmm(network.labels_bias, phi[:, :SECOND], network.labels).softmax(1)
        return torch.cat((phi[:, :SECOND], chances, phi[:, WIDE:]), 1) @ network.theta
