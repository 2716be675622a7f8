"""The Q-Function Approx. policy (Serban et al., 2018, eq. 38): Supervised, tuned to predict g.

    minimise Σ (Q(s, a) − g(s, a))²

g is the bagged model of the final score. Training stops early on held-out dialogues.
"""

from collections.abc import Generator

import numpy as np
import torch
from torch import Tensor

from nextact_models.algorithms.bottleneck import by_labels
from nextact_models.algorithms.material import Fitted, Material, mapped
from nextact_models.algorithms.ratings import Scores, predict_scores
from nextact_models.algorithms.survey import survey
from nextact_models.algorithms.tuning import Tuning
from nextact_models.policy.network import QNetwork
from nextact_models.text.arrays import Ints


def q_function(material: Material) -> Generator[float, None, Fitted]:
    if material.yardstick.labels_only:
        return by_labels(material)
    experience = material.log.experience
    surveyed = yield from mapped(survey(material), lambda done: done / 2)
    scores = Scores.of(experience)
    worths = scores.least + scores.unit * (predict_scores(material, surveyed, scores) - 1)
    targets = torch.from_numpy(worths + experience.costs[experience.taken])
    tuning = Tuning(material, surveyed, np.ones(len(experience), np.float32))

    def loss(network: QNetwork, turns: Ints) -> Tensor:
        return (tuning.taken(network, turns) - targets[turns]).square().mean()

    work = tuning.run(loss, lambda network, turns: -loss(network, turns))
    tuned = yield from mapped(work, lambda done: (1 + done) / 2)
    return tuning.fitted(tuned, {"q_function": {"held_out_error": round(-tuned.merit, 4)}})
