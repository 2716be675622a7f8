"""Abstract states as groups of centroids."""

from typing import Literal

import numpy as np
from msgspec import Struct

from nextact_models.simulator.experience import Inputs, project
from nextact_models.text.arrays import Floats, Ints, Sparse
from nextact_models.text.compiled import compiled
from nextact_models.text.reading import Reading


class Clusters(Struct, frozen=True, tag="clusters"):
    """A state belongs to the group of the centroid that is nearest to its projection."""

    kind: Literal["kmeans", "learned"]
    projection: Floats
    centroids: Floats
    groups: Ints
    names: list[str]

    @classmethod
    def numbered(
        cls, kind: Literal["kmeans", "learned"], projection: Floats, centroids: Floats, groups: Ints
    ) -> Clusters:
        projection = np.ascontiguousarray(projection, np.float32)
        return cls(kind, projection, centroids, groups, [*map(str, range(groups.max() + 1))])

    @property
    def factors(self) -> Floats:
        return np.eye(len(self.names), dtype=np.float32)

    def assign(self, states: Inputs) -> Ints:
        if len(self.projection) != states.width:
            raise ValueError("the states do not fit the clusters")
        return _assign(
            states.sparse.arrays, states.dense, self.projection, self.centroids, self.groups
        )

    def classify(self, reading: Reading, states: Inputs | None) -> Ints:
        assert states is not None
        return self.assign(states)


@compiled
def _assign(
    sparse: Sparse, dense: Floats, projection: Floats, centroids: Floats, groups: Ints
) -> Ints:
    found = nearest(project(sparse, dense, projection), centroids)
    for row in range(len(found)):
        found[row] = groups[found[row]]
    return found


@compiled
def nearest(points: Floats, centroids: Floats) -> Ints:
    """|p − c|² / 2 = |c|² / 2 − p · c, but for a term that is the same for every c."""
    products = np.dot(points, centroids.T)
    halves, found = np.zeros(len(centroids), np.float32), np.zeros(len(products), np.int64)
    for each in range(len(centroids)):
        for at in range(centroids.shape[1]):
            halves[each] += centroids[each, at] * centroids[each, at] * np.float32(0.5)
    for row in range(len(products)):
        least = halves[0] - products[row, 0]
        for each in range(1, len(centroids)):
            if halves[each] - products[row, each] < least:
                found[row], least = each, halves[each] - products[row, each]
    return found
