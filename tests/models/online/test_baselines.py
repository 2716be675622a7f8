import numpy as np
import pytest

from nextact_models.online.baselines import fitted_q, lspi, q_learning
from nextact_models.online.filters import Transition


@pytest.mark.parametrize("fit", [lspi, fitted_q])
def test_a_batch_learner_reaches_the_exact_values_of_a_chain(fit, chain):
    np.testing.assert_allclose(fit(chain.log, ridge=1e-9), chain.values, atol=1e-6)


def test_q_learning_reaches_the_exact_values_of_a_chain(chain):
    np.testing.assert_allclose(q_learning(chain.log * 200, 8), chain.values, atol=1e-6)


@pytest.mark.parametrize("fit", [lspi, fitted_q])
def test_without_a_future_a_batch_learner_is_ridge_regression(fit):
    random = np.random.default_rng(0)
    features, rewards = random.normal(size=(20, 4)), random.normal(size=20)
    exact = np.linalg.solve(features.T @ features + 3 * np.eye(4), features.T @ rewards)
    np.testing.assert_allclose(
        fit(list(map(Transition, features, rewards, strict=True)), ridge=3.0), exact
    )
