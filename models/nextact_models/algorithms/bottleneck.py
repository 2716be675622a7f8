"""The Bottleneck policy (Serban et al., 2018, appendix E), by the exact expectation."""

from collections.abc import Generator
from dataclasses import replace

from nextact_models.algorithms.material import Fitted, Material
from nextact_models.algorithms.report import describe_model
from nextact_models.simulator.fitting import Model, fit_model
from nextact_models.simulator.lookahead import Lookahead
from nextact_models.simulator.network import OutcomeNetwork


def model_of(material: Material, *, by_worth: bool = True) -> Generator[float, None, Model]:
    """Without `by_worth` the pools are the abstract states alone, as published."""
    grouping = material.grouping
    return fit_model(
        material.experience,
        grouping.states,
        grouping.abstraction.factors,
        material.folds,
        material.yardstick.discount,
        material.rng,
        by_worth=by_worth,
    )


def bottleneck(material: Material) -> Generator[float, None, Fitted]:
    if material.yardstick.labels_only:
        return by_labels(material)
    model = yield from model_of(material)
    network = model.policy(model.simulator.solve())
    return by_network(material, network, simulated=True)._replace(report=describe_model(model))


def by_labels(material: Material) -> Fitted:
    """Where labels are the objective there is no future to plan, and Q is the label."""
    scorer = replace(material.labels, yardstick=material.yardstick, lookahead=material.naming)
    return Fitted(scorer, {})


def by_network(material: Material, network: OutcomeNetwork, *, simulated: bool) -> Fitted:
    lookahead = Lookahead(material.grouping.abstraction, material.log.reader, network, simulated)
    return Fitted(replace(material.labels, yardstick=material.yardstick, lookahead=lookahead), {})
