"""What a person can do about a training, read from its held-out curves."""

from collections.abc import Iterator, Mapping
from typing import Any

from nextact_models.algorithms.material import Material

_FEW_OUTCOMES = 100
_OUTNUMBERED = 20
_NOTICEABLE = 0.05
"""In nats a transition."""


def advise(material: Material, report: Mapping[str, Any]) -> Iterator[str]:
    yardstick, turns = material.yardstick, material.log.turns
    if yardstick.labels_only:
        yield (
            "The log has no reward or rating, so the policy picks the best next reply. "
            "Send either, and it will plan the whole conversation."
        )
        return
    outcomes = sum(map(yardstick.objective.has_outcome, material.dialogues))
    if outcomes < _FEW_OUTCOMES:
        yield (
            f"Too few data: only {outcomes} of the dialogues have a reward or a rating. "
            "Expect the policy to change as more arrive."
        )
    labelled = sum(any(turn.labels for turn in each.turns) for each in material.dialogues)
    if outcomes < min(labelled / _OUTNUMBERED, _FEW_OUTCOMES):
        yield (
            f"{labelled} dialogues have labels, which rewards and ratings outrank. If labels are "
            'what you want optimised, set the policy\'s objective to {"reward": 0, "rating": 0}.'
        )
    if not any(turn.offered for turn in turns):
        yield (
            "The log holds no candidates, so each turn borrowed replies from similar ones. "
            "Log the candidates, and the policy will learn from the choices that it really has."
        )
    yield from _from_curves(report["abstraction"])


def _from_curves(abstraction: Mapping[str, Any]) -> Iterator[str]:
    chosen = next((each for each in abstraction["tried"] if each["chosen"]), None)
    if chosen is None:
        return
    best = max(abstraction["tried"], key=lambda each: each["gain"])
    margin = max(_NOTICEABLE, 2 * best["error"])
    if best["gain"] < margin:
        yield (
            "No abstraction predicts what users say next. If they do react to the replies, "
            "send more dialogues, or name the state in state_features."
        )
        return
    if best["gain"] - chosen["gain"] > margin:
        yield (
            f"The abstraction is too coarse: it captures {chosen['gain']:.2f} nats of what "
            f"follows a turn, and {best['kind']} with {best['states']} states {best['gain']:.2f}. "
            'Try "abstraction": "auto".'
        )
    *_, half, whole = abstraction["by_data"]
    if whole["gain"] - half["gain"] > max(_NOTICEABLE, 0.1 * whole["gain"]):
        yield (
            f"Too few data: half of the log captures {half['gain']:.2f} nats of what follows a "
            f"turn, and all of it {whole['gain']:.2f}. More dialogues will help."
        )
