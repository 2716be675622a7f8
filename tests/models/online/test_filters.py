import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.restaurant.speed import naive_update
from nextact_models.online.filters import FILTERS, Instrumental, Linearised, SigmaPoint, Transition

every_filter = pytest.mark.parametrize("kind", FILTERS.values())


def random_log(seed, count=30, size=5, discount=0.9):
    random = np.random.default_rng(seed)
    return [
        Transition(
            random.normal(size=size),
            random.normal(),
            random.normal(size=(3, size)) / 3,
            discount,
            random.uniform(0.5, 2.0),
        )
        for _ in range(count)
    ]


def taught(kalman, log):
    for transition in log:
        kalman.update(transition)
    return kalman


def assert_same(one, other):
    np.testing.assert_allclose(one.mean, other.mean, atol=1e-8)
    np.testing.assert_allclose(one.covariance, other.covariance, atol=1e-8)


@every_filter
@settings(max_examples=10)
@given(seed=st.integers(0, 2**32))
def test_without_a_discount_it_is_bayesian_ridge_regression(kind, seed):
    log, start = random_log(seed, discount=0.0), np.arange(5.0)
    prior = np.diag([0.5, 1.0, 2.0, 4.0, 8.0]) + 0.2
    precision = np.linalg.inv(prior) + sum(np.outer(t.phi, t.phi) / t.noise for t in log)
    moments = np.linalg.solve(prior, start) + sum(t.phi * t.reward / t.noise for t in log)
    exact = kind(np.linalg.solve(precision, moments), np.linalg.inv(precision))
    assert_same(taught(kind.start(prior, start), log), exact)


@every_filter
def test_it_reaches_the_exact_values_of_a_chain(kind, chain):
    kalman, prior = kind.start(10 * np.eye(8)), 10 * np.eye(8)
    for sweep in range(200):
        # Early updates followed the wrong successors. Process noise lets them fade.
        kalman.loosen(0.1 * 0.9**sweep, prior)
        taught(kalman, [each._replace(noise=0.01) for each in chain.log])
    np.testing.assert_allclose(kalman.mean, chain.values, atol=2e-3)


def test_the_sigma_point_filter_is_the_textbook_one():
    log, textbook = random_log(0), SigmaPoint.start(3 * np.eye(5))
    for transition in log:
        naive_update(textbook, transition)
    assert_same(taught(SigmaPoint.start(3 * np.eye(5)), log), textbook)


def test_chance_in_the_next_state_biases_the_linearised_filter_and_not_the_instrumental():
    fork, good, bad = np.eye(3)
    log = [
        Transition(good, 1.0),
        Transition(bad, -1.0),
        Transition(fork, 0.0, good[None], 1.0),
        Transition(fork, 0.0, bad[None], 1.0),
    ] * 500
    assert taught(Instrumental.start(np.eye(3)), log).mean == pytest.approx([0, 1, -1], abs=0.01)
    assert taught(Linearised.start(np.eye(3)), log).mean == pytest.approx([0, 0.5, -0.5], abs=0.01)


@every_filter
def test_a_revised_reward_is_as_if_it_had_been_right(kind):
    first, *rest = random_log(1, discount=0.0)
    kalman = taught(kind.start(np.eye(5)), [first, *rest])
    kalman.revise(first, 2.5)
    right = first._replace(reward=first.reward + 2.5)
    assert_same(kalman, taught(kind.start(np.eye(5)), [right, *rest]))


@every_filter
def test_a_retracted_update_is_as_if_it_had_never_been(kind):
    first, *rest = random_log(2, discount=0.0)
    kalman = taught(kind.start(np.eye(5)), [first, *rest])
    kalman.retract(first)
    assert_same(kalman, taught(kind.start(np.eye(5)), rest))


@every_filter
def test_added_precision_is_as_if_the_prior_had_been_narrower(kind):
    log, anchor = random_log(3, discount=0.0), np.ones(5)
    kalman = taught(kind.start(np.eye(5), anchor), log)
    kalman.add_precision(np.arange(5.0), anchor)
    assert_same(kalman, taught(kind.start(np.diag(1 / np.arange(1.0, 6.0)), anchor), log))


@every_filter
def test_zeroed_weights_are_as_if_their_features_had_been_left_out(kind):
    log = random_log(4, discount=0.0)
    kalman = taught(kind.start(np.eye(5)), log)
    kalman.zero(np.array([0, 3]))
    blind = [each._replace(phi=each.phi * [0, 1, 1, 0, 1]) for each in log]
    np.testing.assert_allclose(kalman.mean, taught(kind.start(np.eye(5)), blind).mean, atol=1e-9)


def test_a_prior_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="does not fit"):
        Linearised.start(np.eye(3), np.zeros(4))
