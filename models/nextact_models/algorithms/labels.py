"""Fits a Q network to labels (Serban et al., 2018, appendix E). Every training starts here.

The paper trains the whole network by cross-entropy on 200,000 labels. Most logs have far fewer,
so we fit in two stages and let held-out dialogues decide how far each goes:

1. the hidden layers, by cross-entropy and centred squared error, stopped early;
2. the linear term and the output layer, by ridge regression on what is left.

The first stage is dropped unless the two together beat the second alone. Cross-validation on a few
hundred labels is too noisy to be given a free hand, so a small log keeps near the starter.

On noisy labels the fits with and without the first stage err differently, and their mean beats
both. Where only the cues were retuned, the network that is returned imitates that mean.
"""

import itertools
from collections.abc import Generator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import hstack

from nextact_models.algorithms.blending import blend
from nextact_models.algorithms.material import mapped
from nextact_models.algorithms.pooling import pool_comparisons
from nextact_models.algorithms.retuning import STEPS_PER_CHECK, Examples, Plan, descend, stop_early
from nextact_models.algorithms.ridge import FOLDS, Regression, choose_variances
from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.policy.network import QNetwork
from nextact_models.policy.weights import FIRST, PHI, WIDE
from nextact_models.text.arrays import Bags, Floats
from nextact_models.text.features import BLOCKS, Batch, Featuriser
from nextact_models.text.words import key_of

_MOST_LABELS = 200_000
_MOST_BYTES = 500_000_000

# The linear model's blocks by group, with each group's first guess of prior variance.
_VARIANCES = np.array([0.2, 0.002, 0.1, 0.3], np.float32)
_NARROW = np.array([0.002, 0.002, 0.05, 0.5], np.float32)
_WIDENING_LABELS = 500
"""With n labels, a variance is at most its narrow one times 1 + (n / this)²."""
_GROUPS = {
    "reply_cues": 0,
    "reply_consensus": 0,
    "reply_likeness": 0,
    "reply_sequel": 0,
    "state_cues": 0,
    "reply_vectors": 1,
    "reply_details": 1,
    "reply_words": 2,
    "reply_style": 2,
    "last_words": 2,
    "reply_identity": 3,
    "reply_features": 3,
    "state_features": 3,
}
_FOR_TRANSFORMERS = ("reply_likeness", "reply_sequel", "reply_details")
_HIDDEN_ONLY = ("state_vectors", "memory_words")

_FEWEST_FOR_HIDDEN = 40
_DOUBT, _DOUBTED_LABELS = 2.5, 400
"""Hidden layers must win by so many standard errors. Retuned cues nearly always help a log of
thousands of labels, where one fold can seldom prove it, so for them the doubt fades past this."""
_LABELS_A_CHECK, _SUREST_CHECKS = 125, 24
"""The mean of two fits still gains after the retuned one has stopped gaining, so it trains on."""


class Supervised(NamedTuple):
    network: QNetwork
    report: dict[str, Any]


def fit_labels(
    dialogues: Sequence[Dialogue], start: QNetwork, seed: int, *, hidden: bool = True
) -> Generator[float, None, Supervised]:
    """Yields the fraction done. Without labels the result is `start`, which is never changed.

    Where labels only break ties, `hidden=False` saves most of the time: it skips the first stage
    and the search for penalties.
    """
    turns = pool_comparisons(
        (turn, dialogue.id) for dialogue in dialogues for turn in dialogue.turns if turn.labels
    )
    if not turns:
        return Supervised(start, {"labels": 0})
    examples = yield from _paced(_read(turns, start, seed), 0.0, 0.15)
    sample = _regression(start, examples)[0].sample()
    highest = _NARROW * (1 + (len(examples.targets) / _WIDENING_LABELS) ** 2)
    variances = np.minimum(_VARIANCES, highest)
    if hidden:
        variances = yield from _paced(choose_variances(sample, variances, highest), 0.15, 0.3)
    before = float(sample.errors(np.zeros((len(sample.groups), 1), np.float32)).mean())
    error = float(sample.held_out_errors(variances[None])[0])

    # Open-ended chat can only retune the cues; a bot's recurring replies need every block.
    cues = [name for name in start.blocks if _GROUPS[name] == 0]
    soonest = min(len(examples.targets) // _LABELS_A_CHECK, _SUREST_CHECKS)
    retuning = Plan(cues, noise=0.5, pull=0.005, averaged=8, progress=0.002, soonest=soonest)
    plans = retuning, Plan(_present(examples.batch))
    doubts = _DOUBT * min(_DOUBTED_LABELS / len(examples.targets), 1.0), _DOUBT
    network, chosen, checks, blended = start, retuning, 0, False
    plain = sample.misses(variances)
    linear = lowest = sample.first_fold_errors(plain)
    for index, plan in enumerate(
        plans if hidden and len(examples.folds) >= _FEWEST_FOR_HIDDEN else ()
    ):
        work = stop_early(start, examples, plan, seed)
        tuned, reached = yield from _paced(work, 0.3 + 0.2 * index, 0.5 + 0.2 * index)
        misses = _regression(tuned, examples)[0].sample().misses(variances)
        alone, mean = map(sample.first_fold_errors, (misses, (misses + plain) / 2))
        halved = plan is retuning and not _clearly_below(alone, mean, 1.0)
        both = mean if halved else alone
        if _clearly_below(both, linear, doubts[index]) and both.sum() < lowest.sum():
            chosen, checks, lowest, blended = plan, reached, both, halved
            error = float(both.sum() / np.diff(sample.offsets)[sample.folds == 0].sum())
    everything = descend(start, examples, np.arange(len(examples.folds)), chosen, seed)
    for done, trained in enumerate(islice(everything, checks)):
        network = trained
        yield 0.7 + 0.15 * done / checks

    network = yield from _paced(_fit_linear(network, examples, variances), 0.85, 0.9)
    if blended:
        other = yield from _paced(_fit_linear(start, examples, variances), 0.9, 0.95)
        network = yield from _paced(blend(network, other, examples.batch, cues, seed), 0.95, 1.0)
    report = {
        "labels": len(examples.targets),
        "error_before": before,
        "held_out_error": error,
        "hidden_layer_steps": checks * STEPS_PER_CHECK,
    }
    return Supervised(network, report)


def _clearly_below(errors: Floats, others: Floats, doubt: float) -> bool:
    """By 1%, and by so many standard errors of the paired difference."""
    gains = others - errors
    return bool(gains.sum() > max(0.01 * others.sum(), doubt * gains.std() * len(gains) ** 0.5))


def _paced[Result](
    work: Generator[None, None, Result], start: float, end: float
) -> Generator[float, None, Result]:
    """Progress for work of unknown length: each step covers a share of what is left."""
    steps = itertools.count(1)
    return mapped(work, lambda _: end - (end - start) * (11 / 12) ** next(steps))


def _read(
    turns: Sequence[tuple[Turn, str]], start: QNetwork, seed: int
) -> Generator[None, None, Examples]:
    """The newest labels, as many as fit in memory. A dialogue's labels share a fold."""
    more = [name for name in (*_GROUPS, *_HIDDEN_ONLY) if name not in _FOR_TRANSFORMERS]
    more += ["reply_details"] if start.encoder_setting else []
    featuriser = Featuriser(dict.fromkeys([*start.blocks, *more]), start.encoder)
    parts: list[Batch] = []
    labels: list[float] = []
    dialogues: list[str] = []
    held = 0
    for end in range(len(turns), 0, -256):
        chunk = turns[max(end - 256, 0) : end]
        batch = featuriser([turn.situation for turn, _ in chunk])
        rows = []
        for (turn, dialogue), first in zip(chunk, batch.offsets.tolist(), strict=False):
            rows += [first + index for index in sorted(turn.labels)]
            labels += [turn.labels[index] for index in sorted(turn.labels)]
            dialogues.append(dialogue)
        parts.append(batch.keep(np.array(rows)))
        held += parts[-1].nbytes
        yield
        if len(labels) >= _MOST_LABELS or held >= _MOST_BYTES:
            break
    distinct, units = np.unique([key_of(each) for each in dialogues], return_inverse=True)
    if len(distinct) < 2 * FOLDS:
        units = np.arange(len(dialogues))
    folds = np.random.default_rng(seed).permutation(units.max() + 1)[units] % FOLDS
    targets = ((np.array(labels) - 3) / 2).astype(np.float32)
    return Examples(Batch.concatenate(parts), targets, folds)


def _regression(network: QNetwork, examples: Examples) -> tuple[Regression, list[str]]:
    """What the network leaves unexplained, on φ and on the blocks that are named, in order."""
    batch = examples.batch
    with torch.no_grad():
        output = network.forward(batch)
    dense, sparse = {}, {}
    for name in filter(batch.blocks.__contains__, _GROUPS):
        matrix = batch.blocks[name]
        rows = np.arange(len(batch.owner)) if BLOCKS[name].per_candidate else batch.owner
        if not isinstance(matrix, Bags):
            dense[name] = matrix[rows]
        elif matrix.weights.any() or name == "reply_words":
            sparse[name] = matrix[rows].to_scipy()
    names = [*dense, *sparse]
    groups = np.repeat(
        [0, *(_GROUPS[name] for name in names)], [PHI, *(BLOCKS[name].width for name in names)]
    )
    regression = Regression(
        np.concatenate([output.phi.numpy() * _HEAD_SCALES, *dense.values()], axis=1),
        hstack(list(sparse.values()), format="csr"),
        examples.targets - output.values.numpy(),
        batch.offsets,
        examples.folds,
        groups,
    )
    return regression, names


# Scaling a feature up widens its prior. The trust in confidence and the typical label are only
# guesses, and the weight of the linear term stays at 1 so that its blocks can be added to.
_HEAD_SCALES = np.array([*[1.0] * WIDE, 0.0, 50.0, 10.0], np.float32)


def _fit_linear(
    start: QNetwork, examples: Examples, variances: Floats
) -> Generator[None, None, QNetwork]:
    regression, names = _regression(start, examples)
    for step in regression.refine(variances[None], np.array([-1])):
        weights = step[:, 0]
        yield
    network = start.grown(names)
    parts = torch.split(torch.from_numpy(weights), [PHI, *(BLOCKS[name].width for name in names)])
    with torch.no_grad():
        network.theta.add_(parts[0] * torch.from_numpy(_HEAD_SCALES))
        for name, part in zip(names, parts[1:], strict=True):
            network.blocks[name][:, FIRST] += part / network.theta[WIDE]
    return network


def _present(batch: Batch) -> list[str]:
    """The blocks that are not empty throughout."""
    return [
        name
        for name, matrix in batch.blocks.items()
        if not isinstance(matrix, Bags) or matrix.weights.any()
    ]
