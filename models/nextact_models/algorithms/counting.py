"""The Bottleneck policy of the factored abstraction, and when `auto` prefers it.

Counting needs far fewer rewards than a network does, but it sees only recurring replies, the last
message and the standing terms. So it is taken only where it has tried nearly every reply in every
stage, and predicts the rewards of held-out dialogues clearly better than the network.
"""

from dataclasses import replace

import numpy as np

from nextact_models.algorithms.grouping import Grouping
from nextact_models.algorithms.material import Fitted, Material
from nextact_models.algorithms.report import describe_states
from nextact_models.simulator.experience import Experience
from nextact_models.simulator.fitting import Model
from nextact_models.simulator.frozen import MEMBERS
from nextact_models.simulator.lookahead import Lookahead
from nextact_models.text.arrays import Floats, Ints

_MOST_JUDGED = 20_000
_COVERAGE = 0.9
_MARGIN = 0.1


def by_counts(material: Material) -> Fitted:
    counted, log = material.grouping.counted, material.log
    assert counted is not None
    lookahead = Lookahead(counted.factors, log.reader, table=counted.table)
    scorer = replace(material.labels, yardstick=material.yardstick, lookahead=lookahead)
    trials = [{**each, "chosen": False} for each in material.grouping.trials]
    grouping = Grouping(counted.factors, counted.factors.assign(log.experience.states), trials)
    report = {"abstraction": describe_states(replace(material, grouping=grouping))}
    if (surprises := counted.fitted.surprises).size:
        names = "perplexity", "training_perplexity", "baseline_perplexity"
        figures = np.exp(surprises.mean(axis=1, dtype=np.float64)).round(3).tolist()
        report["transition_model"] = {
            "held_out_transitions": surprises.shape[1],
            **dict(zip(names, figures, strict=True)),
        }
    return Fitted(scorer, report)


def or_counts(material: Material, model: Model, fitted: Fitted) -> Fitted:
    """`fitted`, the policy of `model`, unless counting does better. The report has the figures."""
    counted, descent = material.grouping.counted, model.descent
    held = descent.acted[descent.folds[descent.acted] < MEMBERS][-_MOST_JUDGED:]
    if counted is None or not len(held):
        return fitted
    rewards = descent.network.expect(descent.forecast_taken(held))[0].numpy()
    unseen = rewards[descent.folds[held], np.arange(len(held))]
    by_network = _explained(descent.experience, held, unseen)
    by_counting = _explained(
        descent.experience, descent.acted, counted.fitted.held_out[descent.acted]
    )
    if counted.fitted.coverage >= _COVERAGE and by_counting > max(by_network, 0) + _MARGIN:
        fitted = by_counts(material)
    figures = {"counting": round(by_counting, 3), "network": round(by_network, 3)}
    return fitted._replace(report={**fitted.report, "rewards_explained": figures})


def _explained(experience: Experience, states: Ints, expected: Floats) -> float:
    """The share of the variance in what these turns earned that was expected."""
    earned = (experience.earned + experience.costs[experience.taken])[states]
    known = np.isfinite(earned)
    if not known.any() or earned[known].var() < 1e-9:
        return 0.0
    return float(1 - np.square(earned - expected)[known].mean() / earned[known].var())
