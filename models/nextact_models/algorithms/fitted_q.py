"""Fitted Q iteration on the real transitions alone (Ernst et al., 2005): the control.

    Q(s, a) ← r + γ soft max_a′ Q(s′, a′)

It has the Bottleneck policy's features, network and number of steps, and no model.
"""

from collections.abc import Generator

from nextact_models.algorithms.bottleneck import by_labels, by_network
from nextact_models.algorithms.material import Fitted, Material
from nextact_models.simulator.bottleneck import temperature_of
from nextact_models.simulator.direct import fit_q


def fitted_q(material: Material) -> Generator[float, None, Fitted]:
    if material.yardstick.labels_only:
        return by_labels(material)
    discount, temperature = material.yardstick.discount, temperature_of(material.yardstick)
    network = yield from fit_q(
        material.experience, material.folds, discount, material.rng, temperature
    )
    return by_network(material, network, simulated=False)
