"""Feedback that is late, repeated or corrected; gaps; replaced replies."""

import pytest

from nextact_models.dialogue.situation import Candidate

ROUTES = ["a", "b"]


def values(bot):
    return bot.look(ROUTES).values


def seasoned(bot):
    """Enough rewards to fix the unit, and for both routes to have all their weights."""
    for number in range(6):
        bot.select(f"old {number}", ROUTES, sent=number % 2)
        bot.feedback(f"old {number}", reward=1.0 if number < 4 else -1.0, end=True)
    return bot


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ({"label": 5}, {"label": 1}),
        ({"reward": 2.0}, {"reward": -2.0}),
        ({"reward": 2.0, "end": True}, {"end": True}),
        ({"rating": 5}, {"rating": 1}),
        ({"cost": 0.1}, {"cost": 0.9}),
    ],
)
@pytest.mark.parametrize("liked", [0, 1])
def test_each_kind_of_feedback_moves_the_policy(new_bot, good, bad, liked):
    bot = new_bot()
    for number in range(8):
        sent = bot.select(number, ROUTES, sent=number % 2)
        bot.feedback(number, **(good if sent == liked else bad))
    assert bot.look(ROUTES).probabilities[liked] > 0.8


def test_turns_without_feedback_teach_nothing_and_are_not_even_scored(new_bot, monkeypatch):
    bot = new_bot()
    before = bot.learner.publish()
    monkeypatch.setattr(type(bot.version), "score", None)
    for number in range(6):
        bot.select(number // 3, [Candidate(source="a", cost=1.0)], sent=0)
    assert not bot.feedback(0, end=True)
    assert bot.learner.publish() == before
    assert bot.learner.waits_for_feedback


@pytest.mark.parametrize("feedback", [{"label": 5}, {"reward": 1.0}, {"rating": 5}])
def test_repeated_feedback_counts_once(new_bot, feedback):
    bot = new_bot()
    bot.select("d", ROUTES, sent=0)
    assert bot.feedback("d", **feedback)
    once = bot.learner.publish()
    assert not bot.feedback("d", **feedback)
    assert bot.learner.publish() == once


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ({"label": 1}, {"label": 5}),
        ({"reward": -1.0, "end": True}, {"reward": 0.5, "end": True}),
        ({"rating": 1}, {"rating": 4}),
        ({"end": True}, {"reward": 1.0, "end": True}),
        ({"reward": 1.0, "cost": 0.5, "end": True}, {"reward": 1.0, "cost": 0.1, "end": True}),
        ({"reward": 1.0, "end": True}, {"reward": 1.0, "end": True, "sent": 1}),
        ({"reward": 1.0, "end": True}, {"reward": 1.0, "end": True, "sent": None}),
    ],
)
def test_a_late_correction_is_as_if_the_feedback_had_been_right(new_bot, wrong, right):
    corrected, reference = seasoned(new_bot()), seasoned(new_bot())
    for bot, first in ((corrected, wrong), (reference, right)):
        bot.select("d", ROUTES, sent=0)
        bot.feedback("d", **first)
        for number in range(4):
            bot.select(number, ROUTES, sent=number % 2)
            bot.feedback(number, reward=0.5, rating=3)
    corrected.feedback("d", **right)
    assert values(corrected) == pytest.approx(values(reference), abs=0.02)


def test_a_label_moves_with_a_correction_of_what_was_sent(new_bot):
    bot, reference = new_bot(), new_bot()
    for each in (bot, reference):
        for number in range(4):
            each.select(number, ROUTES, sent=number % 2)
            each.feedback(number, label=3)
    bot.select("d", ROUTES, sent=0)
    bot.feedback("d", label=5)
    bot.feedback("d", sent=1, labels={1: 5})
    reference.select("d", ROUTES, sent=1)
    reference.feedback("d", label=5)
    assert values(bot) == pytest.approx(values(reference), abs=0.02)


def test_a_reward_at_the_end_is_credited_to_the_turn_that_made_it_possible(new_bot):
    bot = new_bot()
    for number in range(60):
        sent = bot.select(number, ROUTES, sent=number % 2)
        bot.select(number, ["close"], ("It is order 7.", "What?")[sent], sent=0)
        bot.feedback(number, reward=1.0 - sent, end=True)
    assert values(bot) == pytest.approx([0.9, 0.0], abs=0.15)


def test_a_turn_before_a_gap_is_cut_off_and_not_terminal(new_bot):
    """Both routes lead to the prize. Half of the time, the turn after `b` was not logged."""
    bot = new_bot()
    for number in range(40):
        bot.select(number, ROUTES, sent=number % 2)
        bot.select(number, ["close"], "Go on.", sent=0, follows=number % 4 != 3)
        bot.feedback(number, reward=1.0, end=True)
    assert values(bot) == pytest.approx([0.9, 0.9], abs=0.1)


def test_a_replaced_reply_gets_no_share_of_the_rating(new_bot):
    """`a` is rated 2 when it stays. When it is regenerated away, `b` earns a 5."""
    bot = new_bot()
    for number in range(60):
        bot.select(number, ROUTES, sent=0)
        if number % 3:
            bot.feedback(number, replaced=True)
            bot.select(number, ROUTES, sent=1, follows=False)
        bot.feedback(number, rating=5 if number % 3 else 2)
    first, second = values(bot)
    assert second - first == pytest.approx(1.5, abs=0.2)


def test_a_missing_rating_is_unknown_and_not_zero(new_bot):
    """Both routes are always worth a 5 and a third is worth a 1, but `b` is seldom rated."""
    bot = new_bot()
    for number in range(90):
        sent = bot.select(number, [*ROUTES, "c"], sent=number % 3)
        rated = sent != 1 or number % 9 == 1
        bot.feedback(number, rating=(5, 5, 1)[sent] if rated else None, end=True)
    first, second, third = bot.look([*ROUTES, "c"]).values
    assert abs(first - second) < 0.2 * (first - third)


@pytest.mark.parametrize("at", [0, 1, 20])
def test_one_absurd_reward_does_not_capture_the_policy(new_bot, at):
    bot = new_bot()
    for number in range(40):
        sent = bot.select(number, ROUTES, sent=int(number != at and number % 2))
        bot.feedback(number, reward=1e300 if number == at else float(sent), end=True)
    assert bot.best(ROUTES) == 1
    assert max(values(bot)) < 2
