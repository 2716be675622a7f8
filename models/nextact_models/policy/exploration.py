"""From values to the exact probability of sending each candidate."""

from collections.abc import Sequence

from nextact_models.dialogue.situation import Candidate

_TIE = 1e-5


def spread(candidates: Sequence[Candidate], values: Sequence[float], share: float) -> list[float]:
    """The best candidates split 1 − share, and the others that may be explored split the rest.

    Duplicates count as one candidate, and split its probability.
    """
    top = max(value for value, each in zip(values, candidates, strict=True) if each.eligible)
    best: dict[object, list[int]] = {}
    others: dict[object, list[int]] = {}
    for index, each in enumerate(candidates):
        if not each.eligible:
            continue
        if values[index] >= top - _TIE * max(abs(top), 1.0):
            best.setdefault((each.text, each.source), []).append(index)
        elif each.explore:
            others.setdefault((each.text, each.source), []).append(index)
    share = min(share, len(others) / (len(others) + len(best)))
    probabilities = [0.0] * len(candidates)
    for groups, mass in ((best, 1.0 - share), (others, share)):
        for copies in groups.values():
            for index in copies:
                probabilities[index] = mass / len(groups) / len(copies)
    return probabilities
