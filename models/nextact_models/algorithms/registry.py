"""Every algorithm that a training can name."""

from collections.abc import Mapping

from nextact_models.algorithms.bottleneck import bottleneck, bottleneck_rollouts
from nextact_models.algorithms.fitted_q import fitted_q
from nextact_models.algorithms.heuristic import heuristic
from nextact_models.algorithms.material import Fit
from nextact_models.algorithms.q_function import q_function
from nextact_models.algorithms.q_learning import q_learning
from nextact_models.algorithms.reinforce import reinforce
from nextact_models.algorithms.reinforce_critic import reinforce_critic
from nextact_models.algorithms.state_abstraction import state_abstraction
from nextact_models.algorithms.supervised import supervised
from nextact_models.dialogue.training import Algorithm

ALGORITHMS: Mapping[Algorithm, Fit] = {
    "bottleneck": bottleneck,
    "bottleneck-rollouts": bottleneck_rollouts,
    "fitted-q": fitted_q,
    "heuristic": heuristic,
    "supervised": supervised,
    "q-learning": q_learning,
    "q-function": q_function,
    "reinforce": reinforce,
    "reinforce-critic": reinforce_critic,
    "state-abstraction": state_abstraction,
}
