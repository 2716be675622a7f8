import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.objective import Objective
from nextact_models.dialogue.situation import Situation
from nextact_models.evaluation.comparison import Trial, difference, split_evidence
from nextact_models.evaluation.intervals import ALPHA, PLANNED_UNITS, Estimate, boundary
from nextact_models.evaluation.outcomes import Moments, Outcome, mean_objective, objective_metric

OBJECTIVE = objective_metric(Objective(), labels_only=False)


def dialogue(reward=0.0, rating=None):
    turn = Turn(decision_id="", situation=Situation((), ()), sent=0, reward=float(reward))
    return Dialogue(id="", turns=[turn], rating=rating, ended=True)


def outcome(reward=0.0, rating=None):
    return Outcome.of(dialogue(reward, rating), Objective())


def moments(rewards):
    return Moments.of(map(outcome, rewards))


def test_the_objective_has_students_interval():
    rewards = np.random.default_rng(0).normal(1e9, 1, 30)
    expected = stats.ttest_1samp(rewards, 0).confidence_interval()
    _, low, high = mean_objective(map(dialogue, rewards), Objective())
    assert (low, high) == pytest.approx(expected, abs=1e-5)


def test_a_difference_is_welchs():
    rng = np.random.default_rng(0)
    one, two = rng.normal(0, 1, 200), rng.normal(0.2, 3, 220)
    welch = stats.ttest_ind(one, two, equal_var=False)
    gap = difference([(moments(one), moments(two))], OBJECTIVE)
    assert (gap.value / gap.error, gap.freedom, gap.size) == pytest.approx(
        (welch.statistic, welch.df, 420)
    )


def test_a_reward_that_moves_with_the_rating_widens_the_interval():
    ratings = np.random.default_rng(0).integers(1, 6, 100).astype(float)
    arm = Moments.of(outcome(rating, rating) for rating in ratings)
    expected = stats.sem(ratings + (ratings - 3) / 2)
    assert arm.estimate(OBJECTIVE).error == pytest.approx(expected)
    assert difference([(arm, arm)], OBJECTIVE).error == pytest.approx(expected * math.sqrt(2))


@given(st.lists(st.floats(-1e15, 1e15), max_size=8), st.floats(-1e15, 1e15))
def test_taking_a_unit_back_leaves_no_trace(kept, erased):
    sums = moments([erased, *kept])
    sums.add(outcome(erased), -1)
    assert sums == moments(kept)


def test_a_user_weighs_as_ten_dialogues_at_most():
    heavy = Outcome()
    for _ in range(1_000):
        heavy = heavy.plus(outcome(1))
    arm = Moments.of([heavy, *[outcome(0)] * 30])
    assert arm.estimate(OBJECTIVE).value == pytest.approx(10 / 40, rel=1e-4)
    assert arm.total.dialogues == 1_030


def test_a_random_walk_crosses_the_boundary_in_at_most_five_percent_of_runs():
    rng = np.random.default_rng(0)
    sizes = np.unique(np.geomspace(10, 100 * PLANNED_UNITS, 1_500).astype(int))
    limits = np.array([boundary(size, math.inf, PLANNED_UNITS, ALPHA) for size in sizes])
    steps = rng.standard_normal((6_000, len(sizes)), np.float32) * np.diff(sizes, prepend=0) ** 0.5
    crossed = (np.abs(steps.cumsum(axis=1)) > limits * sizes**0.5).any(axis=1)
    assert 0.03 < crossed.mean() <= 0.05


@pytest.mark.parametrize(("chance", "share"), [(0.5, 0.5), (0.03, 0.1)])
def test_looking_at_an_a_a_test_after_every_dialogue_seldom_finds_a_winner(chance, share):
    outcomes, winners = (outcome(0), outcome(1)), 0
    for seed in range(40):
        rng, arms = np.random.default_rng(seed), {"a": Moments.of(), "b": Moments.of()}
        for small, won in (rng.random((400, 2)) < (share, chance)).tolist():
            arms["ab"[small]].add(outcomes[won])
            _, low, high = Trial([arms], planned=400).interval("a", "b", OBJECTIVE)
            if low is not None and (low > 0 or high < 0):
                winners += 1
                break
    assert winners <= 2


@pytest.mark.parametrize(("size", "winner"), [(4, None), (20, "a")])
def test_arms_without_any_spread_need_more_than_a_handful_of_units(size, winner):
    trial = Trial([{"a": moments([1] * size), "b": moments([0] * size)}])
    assert trial.winner(["a", "b"], OBJECTIVE) == winner


def test_a_winner_must_beat_every_other_arm():
    good, bad = moments([0, 1, 1, 1] * 50), moments([0, 0, 0, 1] * 50)
    assert Trial([{"a": good, "b": good, "c": bad}]).winner("abc", OBJECTIVE) is None
    assert Trial([{"a": bad, "b": good, "c": bad}]).winner("abc", OBJECTIVE) == "b"


def test_the_growth_that_is_asked_for_is_just_enough():
    growth = Estimate(0.1, 0.1, 198, 200).growth_needed()

    def low(factor):
        return Estimate(0.1, 0.1 / math.sqrt(factor), 198 * factor, 200 * factor).anytime().low

    assert low(growth / 1.1) < 0 < low(growth)
    assert Estimate(0.0, 0.1, 198, 200).growth_needed() is None


def test_the_evidence_against_a_fair_split_averages_one():
    evidence = [math.exp(split_evidence([n, 30 - n, 0], [1, 3, 0])) for n in range(31)]
    assert stats.binom.pmf(range(31), 30, 0.25) @ evidence == pytest.approx(1)
    assert evidence[30] > 1e6
