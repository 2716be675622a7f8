from itertools import product

import numpy as np
import torch

from benchmarks.replies.everyday import CASES
from nextact_models.algorithms.blending import blend
from nextact_models.algorithms.material import completed
from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.policy.builtin import load_starter
from nextact_models.policy.weights import FIRST, WIDE
from nextact_models.text.features import Featuriser


def test_a_blend_scores_other_replies_as_the_mean_of_its_two_networks_does():
    first, second = (load_starter().network.grown(["reply_words"]) for _ in range(2))
    generator = torch.Generator().manual_seed(0)
    for weights in (second.blocks["reply_cues"], second.blocks["reply_words"][:, FIRST]):
        weights.data += 0.1 * torch.randn(weights.shape, generator=generator)
    second.theta.data[WIDE + 1] = 1.0
    situations = [
        Situation(
            [Message("user", said)],
            [Candidate(sound, confidence=0.6), Candidate(stray, confidence=0.5)],
        )
        for (said, *_), (_, sound, stray) in product(CASES, CASES)
    ]
    seen, unseen = map(Featuriser(first.blocks), (situations[:192], situations[192:]))
    mixed = completed(blend(first, second, seen, ["reply_cues", "state_cues"], seed=0))
    one, other, found = (each(unseen).values.detach().numpy() for each in (first, second, mixed))
    assert np.abs(found - (one + other) / 2).mean() < 0.05 * np.abs(one - other).mean()
