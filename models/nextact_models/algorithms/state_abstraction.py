"""The State Abstraction policy (Serban et al., 2018, E.7): a table, learned in the simulator.

Its rows are the training's abstract states, and its columns source × wh-question × generic. It sees
nothing else of the dialogue or the reply. A cell that was never tried has the least value of any.
"""

from collections.abc import Generator

import numpy as np
from msgspec import structs

from nextact_models.algorithms.material import Fitted, Material, mapped
from nextact_models.algorithms.report import describe_model
from nextact_models.algorithms.survey import survey
from nextact_models.policy.scorer import Scorer
from nextact_models.simulator.fitting import Model, fit_model
from nextact_models.simulator.table import Table
from nextact_models.simulator.tabular import learn_table
from nextact_models.text.arrays import owners_of


def state_abstraction(material: Material) -> Generator[float, None, Fitted]:
    log, grouping = material.log, material.grouping
    surveyed = yield from mapped(survey(material), lambda done: 0.2 * done)
    shape = len(grouping.abstraction.names), surveyed.styles.size
    size, report = shape[0] * shape[1], {}
    if material.yardstick.labels_only:
        # With nothing to plan, Q-learning ends at the mean of the reward model in each cell.
        cells = grouping.states[owners_of(log.experience.offsets)] * shape[1] + surveyed.kinds
        counts = np.bincount(cells, minlength=size)
        means = np.bincount(cells, log.liking, size) / counts.clip(1)
        values = np.where(counts, means, means[counts > 0].min()).astype(np.float32)
    else:
        model = yield from mapped(_model(material), lambda done: 0.2 + 0.6 * done)
        offers, experience = model.offers, log.experience
        kinds = surveyed.kinds[offers.rows]
        cells = grouping.states[offers.states][owners_of(offers.offsets)] * shape[1] + kinds
        costs = experience.costs[offers.rows]
        learning = learn_table(model.simulator, cells, size, costs, material.rng)
        values = yield from mapped(learning, lambda done: 0.8 + 0.2 * done)
        report = describe_model(model)
    table = Table(surveyed.styles, values.reshape(shape))
    blind = material.labels.network.grown().requires_grad_(False)
    blind.theta.zero_()
    lookahead = structs.replace(material.naming, table=table)
    return Fitted(Scorer(blind.frozen(), material.yardstick, lookahead), report)


def _model(material: Material) -> Generator[float, None, Model]:
    """The simulator as published. No turn borrows candidates, so its actions are the log's own."""
    grouping, discount = material.grouping, material.yardstick.discount
    abstract = grouping.states, grouping.abstraction.factors
    return fit_model(
        material.log.experience, *abstract, material.folds, discount, material.rng, by_worth=False
    )
