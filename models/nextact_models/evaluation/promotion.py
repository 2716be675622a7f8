"""Whether a new version is shown to be worse than the live one. Doubt lets it through."""

from collections.abc import Sequence
from typing import NamedTuple

from nextact_models.algorithms.checks import HeldOut
from nextact_models.algorithms.material import completed
from nextact_models.dialogue.objective import Objective
from nextact_models.evaluation.episodes import Episodes
from nextact_models.evaluation.intervals import Interval
from nextact_models.evaluation.offpolicy import FEWEST, always, appraise
from nextact_models.policy.protocol import Policy

_ESTIMATORS = ("doubly_robust", "simulator")
"""The first that the log supports for both versions decides."""


class Verdict(NamedTuple):
    promote: bool
    reason: str


def check(
    held_out: Sequence[HeldOut], live: Policy, objective: Objective, *, wary: bool = False
) -> Verdict:
    """Neither the live version nor a stand-in for the new one may have seen its dialogues.

    `wary` is for a log that has misled before: the new version must then look no worse.
    """
    gap, basis = _compare(held_out, live, objective)
    if gap.value is None or gap.high is None:
        doubt = "no evidence for it since the rollback" if wary else "no evidence of harm"
        return Verdict(not wary, f"{doubt}: {basis}")
    detail = f"on {basis}, the difference is {gap}"
    if gap.high < 0:
        return Verdict(False, f"worse than the live version: {detail}")
    if wary and gap.value < 0:
        return Verdict(False, f"behind the live version since the rollback: {detail}")
    standing = "better" if (gap.low or 0) > 0 else "not shown to be worse"
    return Verdict(True, f"{standing} than the live version: {detail}")


def _compare(
    held_out: Sequence[HeldOut], live: Policy, objective: Objective
) -> tuple[Interval, str]:
    """The new version's objective less the live one's, and what that rests on or lacks."""
    if not held_out:
        return Interval(), "the training held no dialogues out"
    stand_in = {d.id: scorer for dialogues, scorer in held_out for d in dialogues}.__getitem__
    dialogues = [each for fold in held_out for each in fold.dialogues]
    episodes = Episodes.of(dialogues, objective, labels_only=False)
    if (count := len(episodes)) < 2 * FEWEST:
        return Interval(), f"only {count} dialogues with probabilities are new to both versions"
    new, old = completed(appraise(episodes, [stand_in, always(live)], stand_in))
    for name in _ESTIMATORS:
        if name in new.estimates and name in old.estimates:
            gap = new.estimates[name].less(old.estimates[name])
            return gap.interval(), f"{count} held-out dialogues ({name})"
    return Interval(), new.reason or old.reason or ""
