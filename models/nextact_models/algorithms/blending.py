"""The mean of two Q networks, as one network that costs no more to serve than either."""

from collections.abc import Generator, Sequence
from dataclasses import replace

import numpy as np
import torch

from nextact_models.algorithms.retuning import STEPS_PER_CHECK, jittered, spreads
from nextact_models.policy.network import QNetwork
from nextact_models.policy.weights import FIRST, WIDE
from nextact_models.simulator.adam import Adam
from nextact_models.text.arrays import Bags
from nextact_models.text.features import Batch

_STEPS, _ROWS_A_STEP, _RATE = 400, 256, 3e-3
_NOISE = 0.5
"""On dense features, as a share of their spread, so that the imitation holds around the log too."""


def blend(
    first: QNetwork, second: QNetwork, batch: Batch, blocks: Sequence[str], seed: int
) -> Generator[None, None, QNetwork]:
    """The two have the same blocks, and their hidden layers differ only in how they read `blocks`.

    Linear terms are averaged exactly. The mean of hidden layers' weights is not the mean of their
    values, so those are trained to imitate it on the batch.
    """
    network = first.grown()
    network.theta.requires_grad_(False)
    network.theta[WIDE:].lerp_(second.theta.data[WIDE:], 0.5)
    for name, table in network.blocks.items():
        table.data[:, FIRST].lerp_(second.blocks[name].data[:, FIRST], 0.5)
        table.requires_grad_(name in blocks)
    dense = {name: each for name, each in batch.blocks.items() if not isinstance(each, Bags)}
    batch = replace(batch, blocks={**dense})
    noise = {name: each for name, each in spreads(batch, _NOISE).items() if name in blocks}
    optimiser = Adam([each for each in network.parameters() if each.requires_grad])
    random, contexts = np.random.default_rng(seed), len(batch.offsets) - 1
    size = max(_ROWS_A_STEP * contexts // len(batch.owner), 1)
    for step in range(_STEPS):
        part = jittered(batch.take(random.integers(contexts, size=size)), noise, random)
        with torch.no_grad():
            wanted = (first.forward(part).values + second.forward(part).values) / 2
        torch.autograd.backward((network.forward(part).values - wanted).square().mean())
        optimiser.step(_RATE * (1 - step / _STEPS))
        if step % STEPS_PER_CHECK == 0:
            yield
    return network
