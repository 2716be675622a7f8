"""What is optimised: the promises that keep summed scores from being abused."""

import random

import pytest
from msgspec import structs

from nextact_models.algorithms.material import completed
from nextact_models.algorithms.training import train
from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.dialogue.training import TrainingConfig

ASKED = [Message("user", "Can you help me?")]


def single(number, candidates, sent, rating=None, **feedback):
    turn = Turn(
        decision_id=str(number), situation=Situation(ASKED, candidates), sent=sent, **feedback
    )
    return Dialogue(id=str(number), turns=[turn], rating=rating, ended=True)


def values(dialogues, candidates, messages=ASKED):
    scorer = completed(train(dialogues, TrainingConfig(), None)).scorer
    return scorer.choose([Situation(messages, candidates)], [0.0])[0].values


FLATTERER = [Candidate("What a brilliant question!"), Candidate("Restart the router.")]


def flattered(rated):
    """The flatterer's dialogues are seldom rated, and always labelled 5."""
    return [
        single(
            n,
            FLATTERER,
            n % 2,
            (1, 4)[n % 2] if n % 8 in rated else None,
            labels={n % 2: (5, 2)[n % 2]} if n < 30 else {},
        )
        for n in range(120)
    ]


def test_a_flatterer_with_the_best_labels_and_the_worst_outcome_loses():
    flatterer, helper = values(flattered(rated=(0, 1, 3, 5)), FLATTERER)
    assert helper > flatterer + 1


def test_a_flatterer_loses_to_a_reply_that_is_rewarded_once_in_a_hundred_times():
    log = [
        single(n, FLATTERER, n % 2, labels={n % 2: (5, 1)[n % 2]}, reward=float(n % 200 == 1))
        for n in range(2400)
    ]
    flatterer, helper = values(log, FLATTERER)
    assert helper > flatterer


def test_labels_are_the_objective_only_when_the_whole_log_has_no_outcome():
    flatterer, helper = values(flattered(rated=()), FLATTERER)
    assert flatterer > helper + 1


def test_labels_break_a_tie():
    replies = [Candidate(source="a"), Candidate(source="b")]
    log = [single(n, replies, n % 2, 4, labels={n % 2: (2, 5)[n % 2]}) for n in range(36)]
    disliked, liked = values(log, replies)
    assert 0 < liked - disliked < 0.05


@pytest.mark.parametrize("score", [1.5, 4.5])
def test_neither_stalling_nor_ending_pays_by_itself(score):
    replies, rng, log = [Candidate("Tell me more."), Candidate("Goodbye.")], random.Random(0), []
    for number in range(150):
        length = next(n for n in range(1, 9) if n == 8 or rng.random() < 0.5)
        turns = [
            Turn(
                decision_id=f"{number}-{index}",
                situation=Situation(
                    [*ASKED, Message("assistant", "Tell me more.")] * index + ASKED, replies
                ),
                sent=int(index == length - 1),
                labels={int(index == length - 1): score} if number < 12 else {},
                successor=None if index == length - 1 else index + 1,
            )
            for index in range(length)
        ]
        log.append(Dialogue(id=str(number), turns=turns, rating=score, ended=True))
    stalling, ending = values(log, replies)
    assert stalling == pytest.approx(ending, abs=0.01)


def test_multiplying_rewards_and_costs_by_a_thousand_changes_nothing():
    def learned(unit):
        replies = [
            Candidate(source="small", cost=0.1 * unit),
            Candidate(source="large", cost=0.5 * unit),
        ]
        rng, log = random.Random(0), []
        for number in range(100):
            sent = number % 2
            reward = unit * (rng.random() < (0.3, 0.9)[sent])
            log.append(single(number, replies, sent, reward=reward, cost=replies[sent].cost))
        return [value / unit for value in values(log, replies)]

    small, large = learned(1)
    assert (small, large) == pytest.approx((0.2, 0.4), abs=0.15)
    assert learned(1000) == pytest.approx([small, large], abs=0.005)


def test_two_equal_sources_tie_even_if_feedback_on_one_comes_later():
    replies = [Candidate(source="prompt"), Candidate(source="slow")]
    log = [single(n, replies, n % 2, reward=float(n % 8 < 6)) for n in range(240)]
    for number in range(161, 240, 2):
        unheard = structs.replace(log[number].turns[0], reward=None)
        log[number] = structs.replace(log[number], turns=[unheard])
    prompt, slow = values(log, replies)
    assert slow == pytest.approx(prompt, abs=0.08)


def test_a_missing_rating_is_unknown_and_not_neutral():
    replies = [Candidate(source="asks for a rating"), Candidate(source="seldom does")]
    log = [single(n, replies, n % 2, 5 if n % 2 == 0 or n % 10 == 1 else None) for n in range(100)]
    poor = [single(100 + n, [Candidate(source="poor")], 0, 1) for n in range(40)]
    mixed = log + poor
    random.Random(0).shuffle(mixed)
    often, seldom = values(mixed, replies)
    assert seldom == pytest.approx(often, abs=0.2)
