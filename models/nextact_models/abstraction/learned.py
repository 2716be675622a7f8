"""The learned abstraction: states are alike if they are reached alike and worth the same.

"That didn't help" and "no, nothing has changed" share no word, but the same replies in the same
states bring both, and both change the outlook alike. So each transition gets a *context*: the state
before, the action, and the change in value. Then

1. what is new in the next state is projected onto what it says about that context, by
   reduced-rank regression, which silences greetings, names and numbers;
2. k-means cuts the projection finely;
3. Ward's rule merges the clusters for as long as their contexts differ by no more than chance.
"""

import numpy as np
from scipy.linalg import block_diag

from nextact_models.abstraction.clusters import Clusters, nearest
from nextact_models.abstraction.contexts import OPENING, Contexts, whiten
from nextact_models.abstraction.kmeans import centroids_of
from nextact_models.simulator.experience import Experience
from nextact_models.text.arrays import Doubles, Ints

_MOST_COLUMNS = 500
_RANK = 16
_FINE = 64
_MOST_STATES = 32


def learn_clusters(
    experience: Experience,
    contexts: Contexts,
    tolerances: tuple[float, ...],
    rng: np.random.Generator,
) -> list[Clusters]:
    """An abstraction for each tolerance: how many times chance two merged contexts may differ."""
    columns = _news(experience, contexts)
    context = np.hstack((contexts.causes, whiten(contexts.gains[:, None])))
    openings = experience.starts[-(1 + len(context) // 8) :]
    states = experience.states[np.concatenate((contexts.targets, openings))]
    context = block_diag(context, np.full((len(openings), 1), OPENING, np.float32))
    news = states.to_scipy()[:, columns].toarray()
    news -= news.mean(axis=0)
    weights = np.linalg.solve(news.T @ news + 3 * np.eye(len(columns)), news.T @ context)
    fitted = news @ weights
    directions = np.linalg.eigh(fitted.T @ fitted)[1][:, ::-1][:, :_RANK]
    projection = np.zeros((experience.states.width, _RANK), np.float32)
    projection[columns, : directions.shape[1]] = weights @ directions

    points = states.times(projection)
    centroids = centroids_of(points, _FINE, rng)
    members = np.eye(len(centroids))[nearest(points, centroids)]
    counts = members.sum(axis=0)
    means = members.T @ context / counts.clip(1)[:, None]
    return [
        Clusters.numbered("learned", projection, centroids, _merge(means, counts, tolerance))
        for tolerance in tolerances
    ]


def _news(experience: Experience, contexts: Contexts) -> Ints:
    """The observed columns that change between turns. What persists is no news."""
    observed = np.flatnonzero(experience.observed)
    before, after = (
        experience.states[rows].to_scipy()[:, observed]
        for rows in (contexts.sources, contexts.targets)
    )
    variances = after.power(2).mean(axis=0) - after.mean(axis=0) ** 2
    changes = (after - before).power(2).mean(axis=0)
    changing = np.flatnonzero(changes > 0.2 * variances + 1e-9)
    kept = changing[np.argsort(-variances[changing], kind="stable")[:_MOST_COLUMNS]]
    return observed[kept]


def _merge(means: Doubles, counts: Doubles, tolerance: float) -> Ints:
    """Ward's cost of merging two samples of one whitened context is χ², 1 for each dimension."""
    groups = np.arange(len(counts))
    means, counts = means.copy(), counts.clip(1)
    while len(alive := np.unique(groups)) > 1:
        sizes, centres = counts[alive], means[alive]
        squares = np.vecdot(centres, centres)
        distances = squares[:, None] + squares - 2 * centres @ centres.T
        costs = distances / (1 / sizes[:, None] + 1 / sizes)
        np.fill_diagonal(costs, np.inf)
        if costs.min() > tolerance * means.shape[1] and len(alive) <= _MOST_STATES:
            break
        kept, gone = alive[list(divmod(int(costs.argmin()), len(alive)))]
        means[kept] = np.average(means[[kept, gone]], axis=0, weights=counts[[kept, gone]])
        counts[kept] += counts[gone]
        groups[groups == gone] = kept
    return np.unique(groups, return_inverse=True)[1]
