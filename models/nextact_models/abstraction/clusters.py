"""Abstract states as groups of centroids."""

from typing import Literal

import numpy as np
from msgspec import Struct

from nextact_models.simulator.experience import Inputs
from nextact_models.text.arrays import Floats, Ints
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
    ) -> "Clusters":
        return cls(kind, projection, centroids, groups, [*map(str, range(groups.max() + 1))])

    @property
    def factors(self) -> Floats:
        return np.eye(len(self.names), dtype=np.float32)

    def assign(self, states: Inputs) -> Ints:
        return self.groups[nearest(states.times(self.projection), self.centroids)]

    def classify(self, reading: Reading, states: Inputs | None) -> Ints:
        assert states is not None
        return self.assign(states)


def nearest(points: Floats, centroids: Floats) -> Ints:
    found: Ints = (np.vecdot(centroids, centroids) / 2 - points @ centroids.T).argmin(axis=1)
    return found
