"""The parts of a training's report. It refers to turns by id, and never quotes them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from nextact_models.algorithms.material import Material
from nextact_models.algorithms.transitions import chunks
from nextact_models.dialogue.history import Turn
from nextact_models.policy.scorer import Scorer
from nextact_models.simulator.fitting import Model
from nextact_models.simulator.frozen import MEMBERS
from nextact_models.text.arrays import Ints

_EXAMPLES = 3
_COMPARED_TURNS = 1500


def describe_states(material: Material) -> dict[str, Any]:
    """The abstract states that occur, commonest first, and how the log moved between them."""
    log, grouping, yardstick = material.log, material.grouping, material.yardstick
    experience, size = log.experience, len(grouping.abstraction.names)
    counts = np.bincount(grouping.states, minlength=size)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    moves = np.zeros((size, size + 1))
    following = np.where(experience.ended, size, grouping.states[experience.successors])
    known = experience.ended | (experience.successors >= 0)
    np.add.at(moves, (grouping.states[known], following[known]), 1)
    moves /= moves.sum(axis=1, keepdims=True).clip(1)
    starts = np.bincount(grouping.states[experience.starts], minlength=size)
    returns = experience.returns(1.0).astype(np.float64) * yardstick.scale
    states = []
    for state in order.tolist():
        members = np.flatnonzero(grouping.states == state)
        outcomes = returns[members][np.isfinite(returns[members])]
        valued = len(outcomes) and not yardstick.labels_only
        states.append(
            {
                "name": grouping.abstraction.names[state],
                "share": _rounded(len(members) / len(experience)),
                "value": _rounded(outcomes.mean()) if valued else None,
                "start": _rounded(starts[state] / starts.sum()),
                "ending": _rounded(moves[state, size]),
                "next": moves[state, order].round(4).tolist(),
                "example_turns": _examples(log.turns, members, material.rng),
            }
        )
    return {
        "kind": grouping.abstraction.kind,
        "states": states,
        "tried": grouping.trials,
        "by_data": grouping.by_data,
    }


def describe_model(model: Model) -> dict[str, Any]:
    """The perplexity of what follows a turn: an abstract state, or the end."""
    descent = model.descent
    experience, network = descent.experience, descent.network
    size = network.factors.shape[1]
    following = np.where(experience.ended, size, descent.events)
    turns = descent.acted[following[descent.acted] >= 0]
    held = turns[descent.folds[turns] < MEMBERS][-20_000:]
    if not len(held):
        return {"transition_model": None}
    chances = network.expect(descent.forecast_taken(held))[1].numpy()
    chances = np.concatenate((chances, 1 - chances.sum(axis=2, keepdims=True)), axis=2)
    surprises = -np.log(chances[:, np.arange(len(held)), following[held]].clip(1e-6))
    unseen = np.arange(MEMBERS)[:, None] == descent.folds[held]
    counts = np.bincount(following[turns[descent.folds[turns] >= MEMBERS]], minlength=size + 1)
    usual = (counts + 0.5) / (counts + 0.5).sum()
    return {
        "transition_model": {
            "held_out_transitions": len(held),
            "perplexity": _rounded(np.exp(surprises[unseen].mean())),
            "training_perplexity": _rounded(np.exp(surprises[~unseen].mean())),
            "baseline_perplexity": _rounded(np.exp(-np.log(usual[following[held]]).mean())),
        }
    }


def describe_change(material: Material, new: Scorer, live: Scorer) -> dict[str, Any] | None:
    """Where the two versions choose differently, on the newest turns that offered a choice."""
    turns = material.log.turns
    places = [place for place, turn in enumerate(turns) if len(turn.situation.candidates) > 1]
    places = places[-_COMPARED_TURNS:]
    if not places:
        return None
    compared = [turns[place] for place in places]
    before, after = (_picks(scorer, compared) for scorer in (live, new))
    changed = np.array(places)[before != after]
    names, states = material.grouping.abstraction.names, material.grouping.states
    sources = [
        Counter(
            turn.situation.candidates[pick].source
            for turn, pick in zip(compared, picks.tolist(), strict=True)
        )
        for picks in (before, after)
    ]
    moved = sorted(
        filter(None, sources[0] | sources[1]),
        key=lambda name: -abs(sources[0][name] - sources[1][name]),
    )
    return {
        "turns": len(places),
        "changed": _rounded(len(changed) / len(places)),
        "states": [
            {
                "name": names[state],
                "changed": _rounded(count / np.count_nonzero(states[places] == state)),
                "example_turns": _examples(turns, changed[states[changed] == state], material.rng),
            }
            for state, count in Counter(states[changed].tolist()).most_common(5)
        ],
        "sources": [
            {
                "source": name,
                "before": _rounded(sources[0][name] / len(places)),
                "after": _rounded(sources[1][name] / len(places)),
            }
            for name in moved[:10]
        ],
    }


def _picks(scorer: Scorer, turns: Sequence[Turn]) -> Ints:
    picks = []
    for chunk in chunks([turn.situation for turn in turns]):
        picks += [
            np.argmax(each.probabilities) for each in scorer.choose(chunk, [0.0] * len(chunk))
        ]
    return np.array(picks)


def _examples(turns: Sequence[Turn], among: Ints, rng: np.random.Generator) -> list[str]:
    return [turns[each].decision_id for each in rng.permutation(among)[:_EXAMPLES].tolist()]


def _rounded(number: float) -> float:
    return float(f"{number:.4g}")
