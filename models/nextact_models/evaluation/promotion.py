"""Whether a new version is shown to be worse than the live one. Doubt lets it through."""

from collections.abc import Sequence
from typing import NamedTuple

from nextact_models.algorithms.material import completed
from nextact_models.algorithms.training import HeldOut
from nextact_models.dialogue.objective import Objective
from nextact_models.evaluation.episodes import Episodes
from nextact_models.evaluation.offpolicy import FEWEST, appraise
from nextact_models.policy.protocol import Policy

_ESTIMATORS = ("doubly_robust", "simulator")
"""The first that the log supports for both versions decides."""


class Verdict(NamedTuple):
    promote: bool
    reason: str


def check(held_out: Sequence[HeldOut], live: Policy, objective: Objective) -> Verdict:
    """Neither the live version nor a stand-in for the new one may have seen its dialogues."""
    stand_ins = {each.id: scorer for dialogues, scorer in held_out for each in dialogues}
    dialogues = [each for fold in held_out for each in fold.dialogues]
    episodes = Episodes.of(dialogues, objective, labels_only=False)
    if len(episodes) < 2 * FEWEST:
        lack = f"only {len(episodes)} dialogues with probabilities are new to both versions"
        return Verdict(True, f"no evidence of harm: {lack}")
    stand_in = stand_ins.__getitem__
    new, old = completed(appraise(episodes, [stand_in, lambda _: live], stand_in))
    for name in _ESTIMATORS:
        if name in new.estimates and name in old.estimates:
            gap = new.estimates[name].less(old.estimates[name]).interval()
            harm = gap.high is not None and gap.high < 0
            return Verdict(
                not harm,
                f"{'worse' if harm else 'not shown to be worse'} than the live version on "
                f"{len(episodes)} held-out dialogues: the difference is {gap}, by {name}",
            )
    return Verdict(True, f"no evidence of harm: {new.reason or old.reason}")
