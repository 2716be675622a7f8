"""The Bottleneck policy (Serban et al., 2018, appendix E), by exact expectation or rollouts."""

from collections.abc import Generator
from dataclasses import replace

from nextact_models.abstraction.factored import Factors
from nextact_models.algorithms.counting import by_counts, or_counts
from nextact_models.algorithms.curiosity import find_novelty
from nextact_models.algorithms.material import Fitted, Material, mapped
from nextact_models.algorithms.report import describe_model
from nextact_models.dialogue.objective import TIE_BREAK, label_weight
from nextact_models.simulator.bottleneck import temperature_of
from nextact_models.simulator.fitting import Model, fit_model
from nextact_models.simulator.lookahead import Lookahead
from nextact_models.simulator.network import OutcomeNetwork
from nextact_models.simulator.novelty import Novelty
from nextact_models.simulator.rollouts import fit_by_rollouts

_LARGEST_TIE_BREAK = 4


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
        temperature=temperature_of(material.yardstick),
    )


def bottleneck(material: Material) -> Generator[float, None, Fitted]:
    if material.yardstick.labels_only:
        return by_labels(material)
    if isinstance(material.grouping.abstraction, Factors):
        return by_counts(material)
    model = yield from model_of(material)
    values = model.simulator.solve()
    network, novelty = model.policy(values), find_novelty(material, model, values)
    # Where the fit had to be strict, it says little about replies, and nearly all of them tie.
    tie_break = TIE_BREAK * min(max(model.descent.strictness / 3, 1), _LARGEST_TIE_BREAK)
    fitted = by_network(material, network, simulated=True, tie_break=tie_break, novelty=novelty)
    return or_counts(material, model, fitted._replace(report=describe_model(model)))


def bottleneck_rollouts(material: Material) -> Generator[float, None, Fitted]:
    """In the same simulator, by sampled rollouts."""
    if material.yardstick.labels_only:
        return by_labels(material)
    model = yield from mapped(model_of(material), lambda done: done / 2)
    network = yield from mapped(fit_by_rollouts(model, material.rng), lambda done: (1 + done) / 2)
    return by_network(material, network, simulated=False)._replace(report=describe_model(model))


def by_labels(material: Material) -> Fitted:
    """Where labels are the objective there is no future to plan, and Q is the label."""
    scorer = replace(material.labels, yardstick=material.yardstick, lookahead=material.naming)
    return Fitted(scorer, {})


def by_network(
    material: Material,
    network: OutcomeNetwork,
    *,
    simulated: bool,
    tie_break: float = TIE_BREAK,
    novelty: Novelty | None = None,
) -> Fitted:
    if any(turn.labels for turn in material.log.turns):
        tie_break = max(tie_break, label_weight(material.yardstick.outcomes))
    tie_break *= material.yardstick.fullness
    lookahead = Lookahead(
        material.grouping.abstraction,
        material.log.reader,
        network.frozen(),
        simulated,
        tie_break=tie_break,
        novelty=novelty,
    )
    return Fitted(replace(material.labels, yardstick=material.yardstick, lookahead=lookahead), {})
