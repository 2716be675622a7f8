import numpy as np
from scipy.special import softmax
from scipy.stats import multivariate_normal

from nextact_models.online.averaging import CHANCES, average
from nextact_models.online.filters import Linearised, Transition
from nextact_models.online.relevance import Prior
from nextact_models.policy.slots import Kind


def test_the_average_is_that_of_each_simpler_model_fitted_alone():
    kinds = [
        Kind.SOURCE,
        Kind.CUE,
        Kind.VALUE,
        Kind.TOPIC_PRODUCT,
        Kind.CONTEXT_PRODUCT,
        Kind.FIXED,
    ]
    prior, noise, distrust = Prior.start(np.array(kinds)), 0.7, -0.5
    prior.variances[Kind.CUE] = 0.3
    random = np.random.default_rng(0)
    features = random.normal(size=(8, 6))
    labels = features @ [1, 0.2, -0.3, 0.1, 0.2, 1] + noise * random.normal(size=8)
    kalman = Linearised.start(np.diag(prior.diagonal))
    for transition in map(Transition, features, labels, strict=True):
        kalman.update(transition)

    means, evidence = [], []
    for held in ([], [3], [3, 4], [3, 4, 1], [3, 4, 1, 2]):
        widths, start = prior.diagonal, np.zeros(6)
        widths[held], start[2] = 0.0, distrust * (2 in held)
        gram = (features * widths) @ features.T + np.eye(8)
        means.append(
            start + widths * (features.T @ np.linalg.solve(gram, labels - features @ start))
        )
        evidence.append(multivariate_normal.logpdf(labels, features @ start, noise**2 * gram))

    averaged = average(kalman.mean, kalman.covariance, prior, noise, distrust)
    np.testing.assert_allclose(averaged.mean, softmax(np.log(CHANCES) + evidence) @ means)
