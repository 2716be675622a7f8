"""What a policy would have been worth on a log, or why the log cannot say."""

from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple

import numpy as np

from nextact_models.algorithms.transitions import chunks
from nextact_models.evaluation.episodes import Doubles, Episodes, is_choice
from nextact_models.evaluation.estimators import Weighed, Weighting, effective_size, missing_share
from nextact_models.evaluation.intervals import Interval
from nextact_models.evaluation.simulated import FEATURES, Simulation, forecasts
from nextact_models.policy.protocol import Policy
from nextact_models.policy.scorer import Scorer
from nextact_models.text.arrays import offsets_of

FEWEST = 10.0
"""No estimate is given on an effective sample smaller than this."""
_MOST_MISSING = 0.2

PolicyFor = Callable[[str], Policy]
ModelFor = Callable[[str], Scorer]
"""By a dialogue's id: a policy, or a simulator, that was not trained on that dialogue."""


class Appraisal(NamedTuple):
    estimates: dict[str, Weighed]
    """Those that the log supports."""
    headline: str | None = None
    reason: str | None = None
    """Why there is no headline."""

    def interval(self, estimator: str) -> Interval:
        """The simulator's own error is known only as far as real dialogues can check it."""
        own = self.estimates[estimator].interval()
        if estimator != "simulator":
            return own
        if self.headline is None:
            return Interval(own.value)
        checked = self.estimates[self.headline].interval()
        bounds = [each for each in (*own, *checked) if each is not None]
        return Interval(own.value, min(bounds), max(bounds))


def always[Chooser: Policy](untrained: Chooser) -> Callable[[str], Chooser]:
    """For one that was trained on none of the dialogues."""
    return lambda _: untrained


def appraise(
    episodes: Episodes, policies: Sequence[PolicyFor], model: ModelFor | None
) -> Generator[float, None, list[Appraisal]]:
    """Each policy is taken at its word: it sends its best candidate. Yields the fraction done."""
    steps = len(episodes.turns)
    chances = np.ones((len(policies), steps))
    width = FEATURES if model else 0
    taken, expected = np.zeros((steps, width)), np.zeros((len(policies), steps, width))
    groups: dict[tuple[int, ...], tuple[str, list[int]]] = {}
    for episode, dialogue in enumerate(episodes.dialogues.tolist()):
        name = episodes.ids[dialogue]
        key = tuple(id(each(name)) for each in (*policies, model) if each)
        groups.setdefault(key, (name, []))[1].extend(
            range(*episodes.offsets[episode : episode + 2])
        )
    done = 0
    for name, group in groups.values():
        rest = np.array(group)
        for situations in chunks([episodes.turns[step].situation for step in group]):
            rows, rest = np.split(rest, [len(situations)])
            turns = [episodes.turns[step] for step in rows]
            counts = [len(each.candidates) for each in situations]
            starts = offsets_of(counts)[:-1]
            sent = starts + np.array([turn.sent for turn in turns], np.int64)
            free = np.array([is_choice(turn) for turn in turns])
            features = forecasts(model(name), situations, episodes.depths[rows]) if model else None
            for number, policy in enumerate(policies):
                asked = [each for each, chosen in zip(situations, free, strict=True) if chosen]
                choices = policy(name).choose(asked, [0.0] * len(asked)) if asked else []
                shares = np.zeros(sum(counts))
                shares[sent] = 1.0
                shares[free.repeat(counts)] = [p for each in choices for p in each.probabilities]
                chances[number, rows] = shares[sent]
                if features is not None:
                    taken[rows] = features[sent]
                    expected[number, rows] = np.add.reduceat(shares[:, None] * features, starts)
            yield (done := done + len(rows)) / steps
    weightings = [Weighting(episodes, each) for each in chances]
    return [
        judge(weighting, Simulation(weighting, taken, own) if model else None)
        for weighting, own in zip(weightings, expected, strict=True)
    ]


def judge(weighting: Weighting, simulation: Simulation | None) -> Appraisal:
    episodes = weighting.episodes
    choices = weighting.ratios[[is_choice(turn) for turn in episodes.turns]]
    if len(episodes.ids) < FEWEST:
        return Appraisal({}, reason=f"only {len(episodes.ids)} dialogues can be used, too few")
    if not (episodes.rewards.any() or np.isfinite(episodes.ratings).any()):
        return Appraisal({}, reason="the dialogues that can be used have no feedback")
    if len(choices) and (lack := _lack(choices, "turns")):
        return Appraisal({}, reason=f"no overlap: {lack}")
    estimates = {"per_turn": weighting.per_turn()}
    if simulation and (simulated := simulation.estimate()).effective >= FEWEST:
        estimates["simulator"] = simulated
    if lack := _lack(weighting.whole, "dialogues"):
        return Appraisal(estimates, reason=f"no overlap over whole dialogues: {lack}")
    estimates["importance"] = weighting.importance()
    estimates["self_normalised"] = weighting.self_normalised()
    if simulation:
        estimates["doubly_robust"] = simulation.doubly_robust()
    return Appraisal(estimates, "doubly_robust" if simulation else "self_normalised")


def _lack(weights: Doubles, what: str) -> str | None:
    if (effective := effective_size(weights)) < FEWEST:
        return f"in effect {int(effective)} logged {what} went its way, and {FEWEST:.0f} are needed"
    if (missing := missing_share(weights)) > _MOST_MISSING:
        return f"at least {missing:.0%} of its {what} would go in ways that the log never tried"
    return None
