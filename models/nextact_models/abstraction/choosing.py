"""`auto`: which abstraction makes the simulator likeliest to produce what really came next?

The simulator draws z′ from P(z′ | s, a) and then any state in its pool, so it gives the true next
state a chance of P(z′ | s, a) / |pool of z′|. Against drawing from the whole log, that is a gain of

    log P(z′ | s, a) − log P(z′)

which compares abstractions of any kind and size. It is measured on held-out episodes, with a quick
kernel regression standing in for the transition model.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nextact_models.abstraction.clusters import Clusters
from nextact_models.abstraction.contexts import Contexts
from nextact_models.abstraction.kmeans import by_kmeans
from nextact_models.abstraction.learned import learn_clusters
from nextact_models.simulator.experience import Experience
from nextact_models.text.arrays import Flags, Ints

FEWEST_TRANSITIONS = 30
"""With fewer, nothing can be learned or compared."""

_SIZES = (4, 8, 16, 32)
_TOLERANCES = (1.5, 4.0, 12.0)
_RANDOM_FEATURES = 192
_RIDGE = 100.0
_SMOOTHING = 0.1


class Trial(NamedTuple):
    gain: float
    """In nats a transition."""
    error: float


def clusterings(
    experience: Experience, columns: Ints, contexts: Contexts, rng: np.random.Generator
) -> Iterator[Clusters]:
    """Several sizes of k-means on `columns`, and of the learned abstraction."""
    for size in _SIZES:
        yield by_kmeans(experience.states, columns, size, rng)
    yield from learn_clusters(experience, contexts, _TOLERANCES, rng)


class Judge:
    """Scores the abstract states that followed some transitions, of which `held` are held out."""

    def __init__(self, contexts: Contexts, held: Flags, rng: np.random.Generator) -> None:
        causes = contexts.causes
        mixing = rng.standard_normal((2, causes.shape[1], _RANDOM_FEATURES), np.float32)
        bent = np.tanh(causes @ mixing / max(causes.shape[1], 1) ** 0.5)
        features = np.hstack((causes, bent[0] * bent[1]))
        features -= features[~held].mean(axis=0)
        seen = rng.permutation(np.flatnonzero(~held))
        self._seen, self._seen_targets = features[seen], contexts.targets[seen]
        self._unseen, self._unseen_targets = features[held], contexts.targets[held]

    def trial(self, states: Ints, share: float = 1.0) -> Trial:
        """Learns from this share of the transitions that are not held out."""
        features = self._seen[: int(share * len(self._seen))]
        happened = np.eye(states.max() + 1, dtype=np.float32)
        happened = happened[states[self._seen_targets[: len(features)]]]
        usual = (happened.sum(axis=0) + 0.5) / (len(happened) + 0.5 * happened.shape[1])
        penalty = _RIDGE * np.eye(features.shape[1], dtype=np.float32)
        weights = np.linalg.solve(features.T @ features + penalty, features.T @ (happened - usual))
        chances = (usual + self._unseen @ weights).clip(0) + _SMOOTHING * usual
        chances /= chances.sum(axis=1, keepdims=True)
        unseen = states[self._unseen_targets]
        gains = np.log(chances[np.arange(len(unseen)), unseen] / usual[unseen])
        return Trial(
            round(float(gains.mean()), 4), round(float(gains.std()) / len(gains) ** 0.5, 4)
        )


def best_of(trials: Sequence[Trial], sizes: Sequence[int], among: Sequence[int]) -> int:
    """The largest abstraction whose gain is within a standard error of the best.

    The judge misses distinctions that the outcome network can learn. A needless one costs little.
    """
    best = max(trials[index] for index in among)
    good = [index for index in among if trials[index].gain >= best.gain - best.error]
    return max(good, key=lambda index: sizes[index])
