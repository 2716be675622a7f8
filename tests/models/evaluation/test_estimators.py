import numpy as np
import pytest

from nextact_models.algorithms.material import completed
from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.objective import Objective
from nextact_models.dialogue.situation import Candidate, Situation
from nextact_models.evaluation.episodes import Episodes
from nextact_models.evaluation.estimators import Weighting
from nextact_models.evaluation.offpolicy import always, appraise, judge
from nextact_models.evaluation.simulated import Simulation
from nextact_models.policy.builtin import load_builtin

TWO = Situation((), (Candidate("go on"), Candidate("leave")))


def dialogue(name, steps, rating=None, ended=True, **fields):
    """Each step is what was sent, its probability and its reward."""
    turns = [
        Turn(decision_id="", situation=TWO, sent=sent, probability=chance, reward=reward, **fields)
        for sent, chance, reward in steps
    ]
    return Dialogue(id=str(name), turns=turns, rating=rating, ended=ended)


def episodes_of(dialogues, labels_only=False):
    return Episodes.of(dialogues, Objective(), labels_only=labels_only)


def corridor(rng, size, going_on=0.6, length=3):
    """Going on to the end is rated about 4.5, and leaving pays 0.2 at once and is rated 2."""
    dialogues = []
    for name in range(size):
        steps = []
        while len(steps) < length and not (steps and steps[-1][0]):
            leaves = rng.random() >= going_on
            steps.append((1, 1 - going_on, 0.2) if leaves else (0, going_on, -0.1))
        rating = 2.0 if steps[-1][0] else float(rng.integers(4, 6))
        dialogues.append(dialogue(name, steps, rating if rng.random() < 0.5 else None))
    return episodes_of(dialogues)


def corridor_value(chance):
    left = sum(chance**n * (1 - chance) * (0.2 - 0.1 * n - 0.5) for n in range(3))
    return left + chance**3 * (0.75 - 0.3)


def weighting(episodes, chance):
    return Weighting(episodes, np.array([1 - chance if t.sent else chance for t in episodes.turns]))


def simulation(weighted, chance):
    """With a feature for each depth and move, the simulator can be exactly right."""
    episodes = weighted.episodes
    moves = np.eye(6).reshape(3, 2, 6)[episodes.depths]
    taken = moves[np.arange(len(moves)), [turn.sent for turn in episodes.turns]]
    rows = (taken, chance * moves[:, 0] + (1 - chance) * moves[:, 1])
    return Simulation(weighted, *(np.insert(each, 0, 1, axis=1) for each in rows))


def appraised(episodes, policy):
    (found,) = completed(appraise(episodes, [always(load_builtin(policy))], None))
    return found


def test_each_estimator_gives_the_answer_worked_out_by_hand():
    episodes = episodes_of(
        [dialogue(1, [(0, 0.5, 1.0), (0, 0.25, 2.0)]), dialogue(2, [(1, 0.5, 4.0)])]
    )
    weighted = weighting(episodes, 0.75)
    assert weighted.weights == pytest.approx([1.5, 4.5, 0.5])
    assert weighted.importance().value == pytest.approx((1.5 + 9 + 2) / 2)
    assert weighted.per_turn().value == pytest.approx(((1.5 + 3) * 3 / 2 + 0.5 * 4) / 2)
    assert weighted.self_normalised().value == pytest.approx((1.5 + 2) / 2 + 9 / 5)
    assert weighted.self_normalised().effective == pytest.approx(25 / 20.5)
    robust = weighted.doubly_robust(np.array([2.0, 1.0, 3.0]), np.array([1.0, 2.0, 1.0]))
    assert robust.value == pytest.approx(1 + (1.5 * 1 + 0.5 * 1) / 2 + 4.5 * 1 / 5)


@pytest.mark.parametrize("chance", [1.0, 0.3])
def test_intervals_cover_the_true_value_and_standard_errors_match_the_spread(chance):
    rng, truth = np.random.default_rng(0), corridor_value(chance)
    runs = []
    for _ in range(100):
        weighted = weighting(corridor(rng, 250), chance)
        runs.append(judge(weighted, simulation(weighted, chance)))
    for name in ("importance", "self_normalised", "doubly_robust", "simulator"):
        values, lows, highs = np.array([run.interval(name) for run in runs]).T
        errors = [np.linalg.norm(run.estimates[name].influence) for run in runs]
        assert np.mean((lows <= truth) & (truth <= highs)) >= 0.9, name
        assert np.mean(errors) == pytest.approx(values.std(), rel=0.3), name


def test_the_simulator_answers_without_an_interval_where_whole_dialogues_never_overlap():
    weighted = weighting(corridor(np.random.default_rng(0), 3_000, going_on=0.5), 1.0)
    weighted.whole = np.zeros(len(weighted.episodes))
    found = judge(weighted, simulation(weighted, 1.0))
    assert (found.headline, set(found.estimates)) == (None, {"per_turn", "simulator"})
    assert found.interval("simulator") == (pytest.approx(corridor_value(1.0), abs=0.05), None, None)


def test_a_policy_that_never_met_a_rare_reward_is_not_sure_of_zero():
    log = [dialogue(n, [(n % 2, 0.5, float(n == 1))]) for n in range(200)]
    value, _, high = appraised(episodes_of(log), "first").interval("self_normalised")
    assert value == 0
    assert 0.025 < high < 0.04


@pytest.mark.parametrize(("sent", "policy"), [(1, "first"), (0, "random")])
def test_a_log_that_never_explored_gives_no_number_for_another_policy(sent, policy):
    log = [dialogue(n, [(sent, 1.0, float(n % 2))]) for n in range(200)]
    found = appraised(episodes_of(log), policy)
    assert (found.estimates, found.headline) == ({}, None)
    assert found.reason.startswith("no overlap")


def test_dialogues_that_cannot_be_weighed_are_left_out():
    scripted = Turn(
        decision_id="", situation=Situation((), (Candidate("Hi"),)), sent=0, offered=False
    )
    whole = dialogue("whole", [(0, 0.5, 1.0)])
    log = [
        Dialogue(id="greeted", turns=[scripted, *whole.turns], ended=True),
        Dialogue(id="no candidates", turns=[scripted], ended=True),
        dialogue("no probability", [(0, 0.5, 1.0), (0, None, 1.0)]),
        dialogue("nothing sent", [(None, None, None)]),
        dialogue("cut off", [(0, 0.5, 1.0)], ended=False),
        whole,
    ]
    assert episodes_of(log).ids == ["greeted", "whole"]
    assert episodes_of(log).probabilities.tolist() == [1.0, 0.5, 0.5]


def test_labels_are_averaged_over_replies_so_that_stalling_does_not_pay():
    steps = [(0, 0.5, None), (1, 0.5, None)] * 5
    log = [dialogue(n, steps, labels={0: 4.0 + n % 2, 1: 1.0}) for n in range(30)]
    found = appraised(episodes_of(log, labels_only=True), "first")
    assert found.estimates["self_normalised"].value == pytest.approx(0.75)


def test_a_thousand_unlikely_turns_give_a_reason_and_no_overflow():
    log = [dialogue(n, [(0, 1e-3, 1.0)] * (1_000 - n)) for n in range(12)]
    weighted = weighting(episodes_of(log), 1.0)
    assert np.isfinite(weighted.weights).all()
    assert judge(weighted, None).headline is None
