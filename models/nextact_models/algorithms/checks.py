"""Whether held-out dialogues show that a new version would do harm.

The live version may have been fitted to those dialogues, which flatters it. So a new one must do
clearly worse than the live one and also worse than knowing nothing: a lack of evidence is no harm.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextact_models.algorithms.transitions import chunks
from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.objective import Yardstick
from nextact_models.policy.scorer import Scorer

_MOST_DIALOGUES = 300
_FEWEST = 30
_CLEARLY = 1.25
_STANDARD_ERRORS = 3.0


class HeldOut(NamedTuple):
    """Some dialogues, and a stand-in for the new version that was not fitted to their outcomes."""

    dialogues: Sequence[Dialogue]
    scorer: Scorer


def find_harm(
    new: Scorer, live: Scorer | None, held_out: Sequence[HeldOut], labels: Mapping[str, Any]
) -> str | None:
    """`labels` is the report of the fit to labels."""
    arrays = list(new.weights.to_arrays().values())
    arrays += new.lookahead.to_files()[0].values() if new.lookahead else ()
    if not all(np.isfinite(each).all() for each in arrays):
        return "the weights are not all finite"
    if not new.yardstick.labels_only:
        return _worse_outcomes(new.yardstick, live, held_out)
    if labels["labels"] >= _FEWEST and labels["held_out_error"] > _CLEARLY * labels["error_before"]:
        return "it predicts held-out labels worse than the starter does"
    return None


def _worse_outcomes(
    yardstick: Yardstick, live: Scorer | None, held_out: Sequence[HeldOut]
) -> str | None:
    """Compares how well each predicts what the last turn of a dialogue earns."""
    rated = any(each.rating is not None for part in held_out for each in part.dialogues)
    turns: list[Turn] = []
    earned, expected = [], []
    for dialogues, scorer in held_out:
        known = [
            each
            for each in dialogues
            if each.ended and each.turns[-1].sent is not None and (each.rating or not rated)
        ][-_MOST_DIALOGUES:]
        last = [each.turns[-1] for each in known]
        if (foreseen := _expected(scorer, last)) is None:
            return None
        turns += last
        expected += foreseen.tolist()
        earned += [_earned(yardstick, each) for each in known]
    if len(turns) < _FEWEST:
        return None
    truth = np.array(earned)
    errors = np.square(truth - expected)
    rivals = [np.square(truth - truth.mean()) + (0.1 * yardstick.scale) ** 2]
    if live and (before := _expected(live, turns)) is not None:
        rivals.append(np.square(truth - before))
    for rival in rivals:
        excess = errors - _CLEARLY * rival
        if excess.mean() <= _STANDARD_ERRORS * excess.std() / len(excess) ** 0.5:
            return None
    return (
        f"on {len(turns)} held-out dialogues it predicts the outcome clearly worse than "
        + ("the live version and than " if len(rivals) > 1 else "")
        + "their average does"
    )


def _earned(yardstick: Yardstick, dialogue: Dialogue) -> float:
    """On the last turn, in reward units, and before the cost that was known when it was offered."""
    turn = dialogue.turns[-1]
    assert turn.sent is not None
    cost = yardstick.objective.cost * (turn.situation.candidates[turn.sent].cost or 0.0)
    rating = yardstick.objective.of_rating(dialogue.rating) if dialogue.rating else 0.0
    return yardstick.scale * (yardstick.of_turn(turn) + yardstick.of_worth(cost)) + rating


def _expected(scorer: Scorer, turns: Sequence[Turn]) -> NDArray[np.float64] | None:
    """What each reply is expected to earn if it is the last."""
    parts = []
    for chunk in chunks([turn.situation for turn in turns]):
        if (seen := scorer.foresee(chunk)) is None:
            return None
        parts.append(seen.finishing)
    firsts = np.cumsum([0, *(len(turn.situation.candidates) for turn in turns)])[:-1]
    rows = firsts + np.array([turn.sent for turn in turns], np.int64)
    centre = scorer.yardstick.objective.of_rating(scorer.yardstick.typical_rating)
    expected: NDArray[np.float64] = np.concatenate([np.empty(0), *parts])[rows] + centre
    return expected
