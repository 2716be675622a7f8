import numpy as np
import pytest

from nextact_models.online.filters import Instrumental, Linearised, Transition
from nextact_models.online.regression import Lesson, Regression
from nextact_models.online.relevance import Prior
from nextact_models.policy.slots import Kind

KINDS = np.array([Kind.FIXED] * 2 + [Kind.SOURCE] * 4 + [Kind.CUE] * 6)
BORN = np.zeros(len(KINDS), np.int64)


def test_after_100000_updates_the_covariance_is_positive_and_no_larger_than_the_prior():
    regression = Regression.start(Instrumental, Prior.start(KINDS), bootstraps=True)
    random, count = np.random.default_rng(0), 100_000
    features = random.normal(size=(count + 2, len(KINDS)))
    # One feature never occurs and two are the same: there, careless process noise piles up.
    features[:, 0], features[:, 1], features[:, 7] = 1.0, 0.0, features[:, 6]
    habits = np.where(np.arange(count) < count // 2, 1.0, -1.0)
    rewards = habits * (1 + features[:count, 2]) + random.normal(size=count)
    for step, reward in enumerate(rewards.tolist()):
        successors = features[step + 1 : step + 3] if step % 5 == 0 else None
        regression.teach(Lesson(step, Transition(features[step], reward, successors), 0, BORN, 0))

    assert np.isfinite(regression.kalman.mean).all()
    assert regression.kalman.mean[2] == pytest.approx(-1.0, abs=0.05)
    assert np.linalg.eigvalsh(regression.covariance).min() > 0
    room = np.diag(regression.prior.diagonal) - regression.covariance
    assert np.linalg.eigvalsh(room).min() > -1e-9
    assert len(regression.ledger) <= 20_000


def test_weights_that_diverge_start_again():
    regression = Regression.start(Instrumental, Prior.start(KINDS), bootstraps=True)
    regression.kalman.mean[0] = 1e200
    regression.teach(Lesson(0, Transition(np.eye(len(KINDS))[1], 1.0), 0, BORN, 0))
    assert not regression.kalman.mean.any()


def test_the_prior_narrows_for_features_that_decide_nothing_and_widens_for_those_that_do():
    regression = Regression.start(Linearised, Prior.start(KINDS), bootstraps=False)
    random = np.random.default_rng(1)
    for step, phi in enumerate(random.normal(size=(500, len(KINDS)))):
        reward = phi[2:6].sum() + 0.3 * random.normal()
        regression.teach(Lesson(step, Transition(phi, reward), 0, BORN, 0))
    assert regression.prior.variances[Kind.CUE] < 0.3
    assert regression.prior.variances[Kind.SOURCE] > 3


def test_once_lessons_lean_on_successors_the_prior_only_narrows():
    regression = Regression.start(Instrumental, Prior.start(KINDS), bootstraps=True)
    random = np.random.default_rng(1)
    for step, phi in enumerate(random.normal(size=(500, len(KINDS)))):
        transition = Transition(phi, phi[2:6].sum(), np.zeros((1, len(KINDS))))
        regression.teach(Lesson(step, transition, 0, BORN, 0))
    assert regression.prior.variances[Kind.CUE] < 0.3
    assert regression.prior.variances.max() == 1
    assert regression.kalman.mean[2:6] == pytest.approx(1, abs=0.05)


def test_a_filter_that_is_no_longer_positive_goes_back_to_its_last_sound_weights():
    anchor, phi = np.full(len(KINDS), 0.5), np.eye(len(KINDS))[1]
    regression = Regression.start(Instrumental, Prior.start(KINDS, anchor), bootstraps=True)
    regression.kalman.covariance[0, 0], regression.kalman.mean[0] = -1.0, 50.0
    regression.teach(Lesson(0, Transition(phi, 0.1, phi[None]), 0, BORN, 0))
    assert np.array_equal(regression.kalman.mean, anchor)
    assert regression.kalman.covariance.diagonal().min() > 0
