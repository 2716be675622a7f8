"""The paper's k-means abstraction (Serban et al., 2018, section 5.1)."""

import warnings

import numpy as np

from nextact_models.abstraction.clusters import Clusters, nearest
from nextact_models.simulator.experience import Inputs
from nextact_models.text.arrays import Floats, Ints

_MOST_POINTS = 8000


def by_kmeans(states: Inputs, columns: Ints, size: int, rng: np.random.Generator) -> Clusters:
    """k-means on some columns, such as the text's vectors."""
    projection = np.zeros((states.width, len(columns)), np.float32)
    projection[columns, np.arange(len(columns))] = 1
    sample = states[rng.permutation(len(states))[:_MOST_POINTS]]
    centroids = centroids_of(sample.times(projection), size, rng)
    return Clusters.numbered("kmeans", projection, centroids, np.arange(len(centroids)))


def centroids_of(points: Floats, most: int, rng: np.random.Generator) -> Floats:
    """Fewer than `most` if the points are too much alike. Each is nearest to some point."""
    from sklearn.cluster import KMeans  # Serving loads this module, and scikit-learn loads slowly.
    from sklearn.exceptions import ConvergenceWarning

    means = KMeans(min(most, len(points)), n_init=1, max_iter=20, random_state=rng.integers(2**32))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        centroids: Floats = means.fit(points).cluster_centers_
    return centroids[np.unique(nearest(points, centroids))]
