"""The off-policy REINFORCE policy (Serban et al., 2018, eqs. 41 to 44), tuned from Supervised.

    π = softmax(Q / temperature)        c = π(a | s) / the logged probability of a
    r = 0 if the user's answer is negative, else the dialogue's score / its length
    Δθ ∝ c ∇ log π(a | s) r,  for a random turn of a random dialogue

Since c ∇ log π = ∇c, that is ascent on Σ c r, the estimate which picks the temperature and the
learning rate on held-out dialogues. A turn logged without its probability counts as uniform.
"""

from collections.abc import Generator
from itertools import product

import numpy as np
import torch
from torch import Tensor

from nextact_models.abstraction.acts import Acts
from nextact_models.algorithms.bottleneck import by_labels
from nextact_models.algorithms.material import Fitted, Material, mapped
from nextact_models.algorithms.ratings import Scores
from nextact_models.algorithms.survey import Survey, survey
from nextact_models.algorithms.tuning import Tuned, Tuning
from nextact_models.policy.network import QNetwork
from nextact_models.text.arrays import Floats, Ints

_GRID = tuple(product((0.2, 1.0), (0.003, 0.03)))
"""Temperatures and learning rates."""
_LEAST_PROBABILITY = 1e-3


def reinforce(material: Material) -> Generator[float, None, Fitted]:
    if material.yardstick.labels_only:
        return by_labels(material)
    experience = material.log.experience
    surveyed = yield from mapped(survey(material), lambda done: done / 2)
    lengths = np.bincount(experience.episodes).astype(np.float32)[experience.episodes]
    work = ascend(material, surveyed, Scores.of(experience).of_turns / lengths)
    return (yield from mapped(work, lambda done: (1 + done) / 2))


def shaped(material: Material, rewards: Floats) -> Floats:
    """Nothing for a turn that the user answered with a negative sentiment (eqs. 42 and 45)."""
    successors = material.log.experience.successors
    negative = np.array(["/negative/" in name for name in Acts().names])
    kept: Floats = rewards * ~(negative[material.log.acts[successors]] & (successors >= 0))
    return kept


def ascend(material: Material, surveyed: Survey, rewards: Floats) -> Generator[float, None, Fitted]:
    """`rewards` are each turn's before shaping, or NaN. Yields the fraction done."""
    experience = material.log.experience
    chances = [
        turn.probability or 1 / len(turn.situation.candidates) for turn in material.log.turns
    ]
    logged = np.array(chances, np.float32).clip(_LEAST_PROBABILITY)
    gains = torch.from_numpy(shaped(material, rewards) / logged)
    sent = torch.from_numpy(experience.taken - experience.offsets[:-1])
    lengths = np.bincount(experience.episodes)[experience.episodes]
    tuning = Tuning(material, surveyed, (np.isfinite(rewards) / lengths).astype(np.float32))

    def attempt(number: int) -> Generator[float, None, Tuned]:
        temperature, rate = _GRID[number]

        def terms(network: QNetwork, turns: Ints) -> Tensor:
            policy = (tuning.offered(network, turns) / temperature).softmax(1)
            return policy.gather(1, sent[turns, None])[:, 0] * gains[turns]

        work = tuning.run(
            lambda network, turns: -terms(network, turns).mean(),
            lambda network, turns: (terms(network, turns) * torch.tensor(lengths[turns])).mean(),
            rate,
        )
        return mapped(work, lambda done: (number + done) / len(_GRID))

    attempts = []
    for number in range(len(_GRID)):
        attempts.append((yield from attempt(number)))
    best = int(np.argmax([each.merit for each in attempts]))
    report = {
        "temperature": _GRID[best][0],
        "learning_rate": _GRID[best][1],
        "held_out_return": round(attempts[best].merit, 4),
        "turns_without_probability": sum(not turn.probability for turn in material.log.turns),
    }
    return tuning.fitted(attempts[best], {"reinforce": report})
