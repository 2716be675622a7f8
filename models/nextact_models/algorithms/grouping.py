"""Gives a log the abstraction that a training asked for."""

from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from nextact_models.abstraction.acts import Acts
from nextact_models.abstraction.choosing import FEWEST_TRANSITIONS, Judge, best_of, clusterings
from nextact_models.abstraction.clusters import Clusters
from nextact_models.abstraction.contexts import Contexts
from nextact_models.abstraction.features import ByFeatures
from nextact_models.abstraction.kinds import Abstraction
from nextact_models.abstraction.kmeans import by_kmeans
from nextact_models.algorithms.factored import Counted, count_log
from nextact_models.algorithms.transitions import Log
from nextact_models.dialogue.training import TrainingConfig
from nextact_models.simulator.frozen import MEMBERS
from nextact_models.text.arrays import Ints

_UNJUDGED_SIZE = 4
_MOST_OPTIONS = 10
_SHARES = (0.25, 0.5, 1.0)


class Grouping(NamedTuple):
    abstraction: Abstraction
    states: Ints
    """The abstract state of each turn."""
    trials: list[dict[str, Any]]
    """Each abstraction that was tried, with its held-out gain."""
    counted: Counted | None = None
    """The factored abstraction with its policy, if it was asked for or may be chosen."""
    by_data: Sequence[dict[str, float]] = ()
    """The held-out gain of the chosen abstraction, given each share of the transitions."""


def group(
    log: Log, config: TrainingConfig, folds: Ints, discount: float, rng: np.random.Generator
) -> Generator[float, None, Grouping]:
    """Yields the fraction done."""
    experience, kind = log.experience, config.abstraction
    options: list[tuple[Abstraction, Ints]] = [(Acts(), log.acts)]
    if config.state_features:
        situations = [turn.situation for turn in log.turns]
        given = ByFeatures.of(config.state_features, situations, experience.episodes)
        options, kind = [(given, given.assign(situations))], "features"
    if kind == "factored":
        counted = count_log(log, folds, discount, rng)
        return Grouping(counted.factors, counted.factors.assign(experience.states), [], counted)
    columns = log.reader.meaning(experience.states)
    few = len(experience.continued) < FEWEST_TRANSITIONS
    if few and kind == "kmeans":
        clusters = by_kmeans(experience.states, columns, _UNJUDGED_SIZE, rng)
        states = clusters.assign(experience.states)
        return Grouping(_named(clusters, states, log.acts), states, [])
    # Where only labels count, nothing is planned, so nothing is gained by a search.
    if few or (not discount and kind not in ("kmeans", "learned")):
        return Grouping(*options[0], [])

    contexts = Contexts.of(experience, discount, rng)
    held = folds[contexts.sources] < MEMBERS - 1
    if not 0 < held.sum() < len(held) / 2:
        held = np.arange(len(held)) >= 0.75 * len(held)
    # Kinds that were not asked for are tried too, so that the report can compare them.
    for each in clusterings(experience, columns, contexts.among(~held), rng):
        options.append((each, each.assign(experience.states)))
        yield len(options) / _MOST_OPTIONS
    judge = Judge(contexts, held, rng)
    trials = [judge.trial(states) for _, states in options]
    sizes = [len(np.unique(states)) for _, states in options]
    allowed = [index for index, (each, _) in enumerate(options) if kind in ("auto", each.kind)]
    chosen = best_of(trials, sizes, allowed)
    abstraction, states = options[chosen]
    if isinstance(abstraction, Clusters):
        abstraction = _named(abstraction, states, log.acts)
    tried = [
        {"kind": each.kind, "states": size, **trial._asdict(), "chosen": index == chosen}
        for index, ((each, _), size, trial) in enumerate(zip(options, sizes, trials, strict=True))
    ]
    by_data = [{"share": share, **judge.trial(states, share)._asdict()} for share in _SHARES]
    rival = count_log(log, folds, discount, rng) if kind == "auto" else None
    return Grouping(abstraction, states, tried, rival, by_data)


def _named(clusters: Clusters, states: Ints, acts: Ints) -> Clusters:
    """Each cluster is called by its number and its commonest act: a name must not quote a user."""
    names = Acts().names
    counts = np.zeros((len(clusters.names), len(names)))
    np.add.at(counts, (states, acts), 1)
    usual = [names[act].rpartition("/")[0] for act in counts.argmax(axis=1)]
    return structs.replace(clusters, names=[f"{n + 1}:{act}" for n, act in enumerate(usual)])
