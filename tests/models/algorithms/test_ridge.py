import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from nextact_models.algorithms.material import completed
from nextact_models.algorithms.ridge import FOLDS, Regression, choose_variances


def problem(contexts):
    """Three labels a context. The dense columns matter, and the sparse ones are noise."""
    rng = np.random.default_rng(0)
    dense = rng.standard_normal((3 * contexts, 4), np.float32)
    sparse = csr_array((rng.random((3 * contexts, 40)) < 0.2).astype(np.float32))
    targets = (dense.sum(1) + rng.standard_normal(3 * contexts)).astype(np.float32)
    offsets, folds = 3 * np.arange(contexts + 1), np.arange(contexts) % FOLDS
    return Regression(dense, sparse, targets, offsets, folds, np.repeat([0, 1], [4, 40]))


def test_the_weights_solve_the_centred_normal_equations():
    regression, variances = problem(30), np.array([2.0, 0.1], np.float32)
    *_, weights = regression.refine(variances[None], np.array([-1]))
    x = np.hstack((regression.dense, regression.sparse.toarray()))
    centring = block_diag(*[np.linalg.inv(np.eye(3) + 1)] * 30)
    penalty = np.diag(1 / variances[regression.groups])
    exact = np.linalg.solve(x.T @ centring @ x + penalty, x.T @ centring @ regression.targets)
    np.testing.assert_allclose(weights[:, 0], exact, atol=0.01)


def test_the_search_widens_what_matters_up_to_its_limit_and_narrows_noise():
    start, highest = np.array([[0.001, 1.0], [0.02, 9.0]], np.float32)
    useful, noise = completed(choose_variances(problem(100), start, highest))
    assert useful == highest[0]
    assert noise < 0.2
