"""The Q-learning policy (Serban et al., 2018, eq. 35): Supervised, tuned on the logged transitions.

    minimise Σ (Q(s, a) − r − γ max Q(s′, a′))²

The paper's r comes from its model of labels. Ours is the objective's, as for every algorithm.
"""

from collections.abc import Generator

import numpy as np
import torch
from torch import Tensor

from nextact_models.algorithms.bottleneck import by_labels
from nextact_models.algorithms.material import Fitted, Material, mapped
from nextact_models.algorithms.survey import survey
from nextact_models.algorithms.tuning import Tuning
from nextact_models.policy.network import QNetwork
from nextact_models.text.arrays import Ints


def q_learning(material: Material) -> Generator[float, None, Fitted]:
    if material.yardstick.labels_only:
        return by_labels(material)
    experience, discount = material.log.experience, material.yardstick.discount
    surveyed = yield from mapped(survey(material), lambda done: done / 2)
    known, ended = np.isfinite(experience.earned), experience.ended
    # A rated ending also stands for the unrated ones, or endings would seem rarer than they are.
    stands_for = ended.sum() / max(int((ended & known).sum()), 1)
    weights = known * np.where(ended, stands_for, experience.successors >= 0)
    tuning = Tuning(material, surveyed, weights.astype(np.float32))
    rewards = torch.from_numpy(experience.earned + experience.costs[experience.taken])

    def loss(network: QNetwork, turns: Ints) -> Tensor:
        with torch.no_grad():
            best = tuning.offered(network, experience.successors[turns].clip(0)).amax(1)
        targets = rewards[turns] + discount * best * torch.from_numpy(~ended[turns])
        return (tuning.taken(network, turns) - targets).square().mean()

    tuned = yield from mapped(tuning.run(loss, None), lambda done: (1 + done) / 2)
    return tuning.fitted(tuned, {})
