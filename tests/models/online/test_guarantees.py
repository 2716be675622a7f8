"""What summing per-turn scores must not reward."""

import random

import pytest

from nextact_models.dialogue.filters import DEFAULT_FILTER
from nextact_models.dialogue.objective import Objective
from nextact_models.dialogue.situation import Candidate
from nextact_models.online.filters import FILTERS

FLATTERY, HELP = "What a wonderful question, you are so clever!", "Restart the router."
COSTS = {"free": 0.0, "cheap": 0.1, "dear": 0.4}


@pytest.mark.parametrize("outcome", ["rating", "reward"])
def test_a_flatterer_with_the_best_labels_and_the_worst_outcome_loses(new_bot, outcome):
    bot, replies = new_bot(), [Candidate(FLATTERY), Candidate(HELP)]
    for number in range(60):
        helped = bot.select(number, replies, sent=number % 2 if number < 24 else None)
        scores = {"rating": (2, 4), "reward": (0.2, 1.0)}[outcome]
        # Most dialogues have no outcome, and the flatterer must not win those either.
        known = {outcome: scores[helped]} if number % 3 == 0 else {}
        bot.feedback(number, label=(5, 1)[helped], end=True, **known)
    assert bot.look(replies).probabilities[1] > 0.8


@pytest.mark.parametrize("signal", ["label", "rating"])
@pytest.mark.parametrize("typical", [1.5, 4.5])
def test_neither_stalling_nor_ending_pays_by_itself(new_bot, signal, typical):
    """At this discount, an uncentred rating would open a gap of 0.2 or more."""
    bot = new_bot(objective=Objective(discount=0.7))
    chance, moves = random.Random(0), ["stall", "end"]
    for number in range(60):
        for turn in range(5):
            ends = bot.select(number, moves, sent=int(turn == 4 or chance.random() < 0.5))
            bot.feedback(number, label=typical)
            if ends:
                break
        bot.feedback(number, rating=typical if signal == "rating" else None, end=True)
    stall, end = bot.look(moves).values
    assert stall == pytest.approx(end, abs=0.05)


def test_the_unit_of_rewards_and_costs_does_not_change_what_is_learned(new_bot):
    def learned(unit):
        bot, chance = new_bot(), random.Random(0)
        routes = [Candidate(source=name, cost=unit * cost) for name, cost in COSTS.items()]
        for number in range(40):
            for _ in range(2):
                sent = bot.select(number, routes, sent=chance.randrange(3))
            reward = unit * chance.gauss(0.3 * sent, 0.5)
            bot.feedback(number, label=chance.randint(1, 5), reward=reward, end=True)
        choice = bot.look(routes)
        return [*(value / unit for value in choice.values), *choice.probabilities]

    assert learned(1000.0) == pytest.approx(learned(1.0), abs=1e-3)


@pytest.mark.parametrize("feedback", [{"reward": 1.0}, {"rating": 5}, {"label": 5}])
def test_two_equal_sources_tie_though_feedback_on_one_comes_later(new_bot, feedback):
    bot, sources, late = new_bot(), ["prompt", "slow"], []
    for number in range(160):
        slow = bot.select(number, sources, sent=number % 2)
        bot.feedback(number, end=True)
        if slow:
            late.append(number)
        else:
            bot.feedback(number, **feedback)
        if len(late) > 20:
            bot.feedback(late.pop(0), **feedback)
    for number in late:
        bot.feedback(number, **feedback)
    choice = bot.look(sources)
    assert choice.values[0] == pytest.approx(choice.values[1], abs=0.02)
    assert choice.probabilities[0] == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize("name", sorted(set(FILTERS) - {DEFAULT_FILTER}))
def test_the_other_filters_also_give_up_a_small_reward_for_a_larger_one(new_bot, name):
    bot, moves = new_bot(filter_name=name), ["settle", "ask"]
    for number in range(24):
        if asked := bot.select(number, moves, sent=number % 2):
            bot.select(number, ["solve"], "It is order 7.", sent=0)
        bot.feedback(number, reward=1.0 if asked else 0.3, end=True)
    assert bot.best(moves) == 1
