"""The Supervised policy (Serban et al., 2018, E.2): the reply with the best predicted label.

Every training fits the labels first, so nothing is left to do. Rewards and ratings are ignored.
"""

from collections.abc import Generator

from nextact_models.algorithms.bottleneck import by_labels
from nextact_models.algorithms.material import Fitted, Material


def supervised(material: Material) -> Generator[float, None, Fitted]:
    yield 1.0
    return by_labels(material)
