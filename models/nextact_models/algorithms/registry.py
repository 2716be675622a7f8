"""Every algorithm that a training can name."""

from collections.abc import Mapping

from nextact_models.algorithms.bottleneck import bottleneck
from nextact_models.algorithms.fitted_q import fitted_q
from nextact_models.algorithms.material import Fit
from nextact_models.dialogue.training import Algorithm

ALGORITHMS: Mapping[Algorithm, Fit] = {
    "bottleneck": bottleneck,
    "fitted-q": fitted_q,
}
