"""Trains a Q network's hidden layers on labels, by gradient descent that is stopped early."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nextact_models.algorithms.ridge import Centring
from nextact_models.policy.network import LEVELS, Output, QNetwork
from nextact_models.simulator.adam import Adam
from nextact_models.text.arrays import Bags, Floats, Ints, select_runs
from nextact_models.text.features import Batch

STEPS_PER_CHECK = 25

_BATCH_LABELS = 128
_PATIENCE = 5
_MOST_CHECKS = 120


@dataclass(frozen=True)
class Examples:
    """The contexts that have labels, with their labelled candidates alone."""

    batch: Batch
    targets: Floats
    folds: Ints


class Plan(NamedTuple):
    """A way to train the hidden layers. The defaults let them fit freely."""

    blocks: Sequence[str]
    """Whose weights are trained."""
    noise: float = 0.0
    """On dense features, as a share of their spread."""
    pull: float = 0.0
    """How much of the way back to the start the weights go after each step."""
    averaged: int = 1
    """The result is the mean of the weights at about this many checks."""
    progress: float = 0.01
    """The share by which the held-out error must fall for training to go on."""
    soonest: int = 1
    """The first check at which it may stop."""


def label_loss(output: Output, targets: Tensor, owner: Tensor) -> Tensor:
    """Centred squared error of Q, with cross-entropy. A fractional label counts for two classes."""
    errors = output.values - targets
    counts = owner.bincount()
    sums = torch.zeros(len(counts)).index_add(0, owner, errors)
    squared: Tensor = (errors.square().sum() - (sums.square() / (counts + 1)).sum()) / len(errors)
    shares = (1 - 2 * (targets[:, None] - LEVELS).abs()).relu()
    return squared + 0.05 * torch.nn.functional.cross_entropy(output.logits, shares)


def jittered(batch: Batch, noise: Mapping[str, Floats], random: np.random.Generator) -> Batch:
    """With noise of these sizes on the columns of some dense blocks, against learning by heart."""
    noisy = {
        name: matrix + noise[name] * random.standard_normal(matrix.shape, np.float32)
        for name, matrix in batch.blocks.items()
        if name in noise and not isinstance(matrix, Bags)
    }
    return replace(batch, blocks=batch.blocks | noisy)


def spreads(batch: Batch, share: float) -> dict[str, Floats]:
    """A share of the standard deviation of each dense column."""
    blocks = batch.blocks.items()
    return {name: share * each.std(0) for name, each in blocks if not isinstance(each, Bags)}


def descend(
    start: QNetwork, examples: Examples, contexts: Ints, plan: Plan, seed: int
) -> Iterator[QNetwork]:
    """Trains a copy on these contexts, and shows it every few steps."""
    network, mean = start.grown(plan.blocks), start.grown(plan.blocks)
    batch = replace(examples.batch, blocks={n: examples.batch.blocks[n] for n in network.blocks})
    network.theta.requires_grad_(False)
    for name, table in network.blocks.items():
        table.requires_grad_(name in plan.blocks)
    hashed = [network.blocks[name] for name in plan.blocks if isinstance(batch.blocks[name], Bags)]
    others = [
        each
        for each in network.parameters()
        if each.requires_grad and all(each is not table for table in hashed)
    ]
    origins = [(each.data, each.detach().clone()) for each in others if plan.pull]
    optimisers = {
        3e-3: Adam(others, 0.01, decoupled=True),
        1e-2: Adam(hashed, 0.01, decoupled=True),
    }
    size = max(_BATCH_LABELS * len(examples.folds) // len(examples.targets), 1)
    random = np.random.default_rng(seed)
    noise = spreads(batch, plan.noise) if plan.noise else {}
    for check in count(1):
        for _ in range(STEPS_PER_CHECK):
            drawn = random.choice(contexts, size)
            part = jittered(batch.take(drawn), noise, random)
            targets = torch.from_numpy(examples.targets[select_runs(batch.offsets, drawn)[0]])
            loss = label_loss(network.forward(part), targets, torch.from_numpy(part.owner))
            torch.autograd.backward(loss)
            for rate, optimiser in optimisers.items():
                optimiser.step(rate)
            for weights, origin in origins:
                weights.lerp_(origin, plan.pull)
        for average, newest in zip(mean.parameters(), network.parameters(), strict=True):
            average.data.lerp_(newest.data, 1 / min(check, plan.averaged))
        yield mean


def stop_early(
    start: QNetwork, examples: Examples, plan: Plan, seed: int
) -> Generator[None, None, tuple[QNetwork, int]]:
    """The network that did best on the first fold, which it never saw, and at which check."""
    contexts = np.flatnonzero(examples.folds == 0)[:2000]
    held = examples.batch.take(contexts)
    targets = examples.targets[select_runs(examples.batch.offsets, contexts)[0]]
    centring = Centring(held.offsets)
    best, lowest, best_check = start, np.inf, 0
    steps = islice(
        descend(start, examples, np.flatnonzero(examples.folds), plan, seed), _MOST_CHECKS
    )
    for check, network in enumerate(steps, 1):
        yield
        if check < plan.soonest:
            continue
        with torch.no_grad():
            errors = network.forward(held).values.numpy() - targets
        error = float(errors @ centring(errors[:, None])[:, 0]) / len(errors)
        if error < (1 - plan.progress) * lowest - 1e-4:
            best, lowest, best_check = network.grown(), error, check
        elif check - best_check >= max(_PATIENCE, best_check // 2):
            break
    return best, best_check
