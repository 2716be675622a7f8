from collections import Counter

import pytest

from nextact_models.dialogue.history import PolicyRef
from nextact_models.dialogue.situation import Choice
from nextact_service import selecting
from nextact_service.experiments.routing import Route
from nextact_service.selecting import SelectRequest, Served


class Fixed:
    """Gives these probabilities, and fails on a candidate called "poison"."""

    def __init__(self, *probabilities, value=0.0):
        self.choice = Choice([value] * 3, [0.0] * 3, list(probabilities))

    def choose(self, situations, exploration):
        if any(each.text == "poison" for s in situations for each in s.candidates):
            raise ZeroDivisionError
        return [self.choice for _ in situations]


def decide(policy, *requests):
    served = Served(policy, PolicyRef("test", 1), 1.0)
    checked = [SelectRequest(**{"candidates": ["", "b", "c"]} | each) for each in requests]
    questions = [selecting.ask(r, selecting.identify(r, 0.0), served, Route()) for r in checked]
    return [decision.decided for decision in selecting.decide(questions, 0.0)]


def test_candidates_are_drawn_as_often_as_their_logged_probabilities_say():
    turns = decide(Fixed(0.0, 0.1, 0.9), *({"decision_id": n} for n in range(5_000)))
    drawn = Counter((turn.sent, turn.probability) for turn in turns)
    assert set(drawn) == {(1, 0.1), (2, 0.9)}
    assert drawn[1, 0.1] == pytest.approx(500, abs=65)


def test_a_retry_draws_the_same_anywhere():
    requests = [{"decision_id": n} for n in range(50)]
    assert decide(Fixed(0, 0.5, 0.5), *requests) == decide(Fixed(0, 0.5, 0.5), *requests)


def test_a_request_that_breaks_the_policy_falls_back_alone():
    good, bad = decide(Fixed(0, 0, 1.0), {}, {"candidates": ["", "b", "poison"]})
    assert (good.sent, good.fallback) == (2, None)
    assert (bad.sent, bad.fallback) == (1, "the policy failed with ZeroDivisionError")


def test_scores_that_are_not_finite_are_not_served():
    [turn] = decide(Fixed(0, 0, 1.0, value=float("nan")), {})
    assert (turn.sent, turn.fallback) == (1, "the scores were not finite")


def test_shadow_mode_logs_what_the_bot_sent_with_no_probability():
    [turn] = decide(Fixed(0, 0, 1.0), {"sent": 1})
    assert (turn.index, turn.sent, turn.probability) == (2, 1, None)
