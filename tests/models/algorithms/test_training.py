"""One training on the help desk, and what it gives back."""

import json
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from benchmarks.worlds.ablation import logged
from benchmarks.worlds.exam import Exam
from benchmarks.worlds.showroom import Showroom
from nextact_models.algorithms.checks import HeldOut, find_harm
from nextact_models.algorithms.material import completed
from nextact_models.algorithms.training import train
from nextact_models.dialogue.training import NothingToLearn, TrainingConfig
from nextact_models.policy.builtin import load_starter
from nextact_models.policy.scorer import Scorer
from nextact_service.demo.help_desk import HelpDesk
from nextact_service.demo.help_desk_lines import ANSWERS
from nextact_service.demo.world import at_random, play


@pytest.fixture(scope="module")
def log():
    return logged(HelpDesk(0), 600)


@pytest.fixture(scope="module")
def trained(log):
    return completed(train(log, TrainingConfig(), load_starter()))


def unlabelled(log):
    return [structs.replace(d, turns=[structs.replace(t, labels={}) for t in d.turns]) for d in log]


def test_it_clearly_beats_the_policy_of_the_same_labels(trained):
    exam = Exam(HelpDesk, 0, 100)
    assert exam.sit_together(trained.scorer, 1) > 0.5
    assert exam.sit_together(Scorer(trained.scorer.weights), 1) < 0.1


def test_auto_groups_answers_by_what_they_mean_and_not_by_their_words(trained, log):
    situations = [turn.situation for dialogue in log[:200] for turn in dialogue.turns]
    named = list(zip(situations, trained.scorer.score(situations).sight.states, strict=True))
    states = {
        meaning: [
            state for each, state in named if each.messages[-1].content.startswith(ANSWERS[meaning])
        ]
        for meaning in ("solved", "failed", "soothed")
    }
    usual = {meaning: max(seen, key=seen.count) for meaning, seen in states.items()}
    assert trained.report["abstraction"]["kind"] == "learned"
    assert len(set(usual.values())) == 3
    assert all(seen.count(usual[meaning]) > 0.9 * len(seen) for meaning, seen in states.items())


def test_the_report_holds_turn_ids_and_chances_and_no_text(trained, log):
    report, ids = trained.report, {turn.decision_id for each in log for turn in each.turns}
    assert "parcel" not in json.dumps(report, allow_nan=False)
    for state in report["abstraction"]["states"]:
        assert state["example_turns"]
        assert set(state["example_turns"]) <= ids
        assert sum(state["next"]) + state["ending"] == pytest.approx(1, abs=0.01)
    model = report["transition_model"]
    assert model["training_perplexity"] < model["perplexity"] < model["baseline_perplexity"] / 3
    assert report["change"]["changed"] > 0.5


def test_foresight_adds_up_to_the_served_value(trained, log):
    situation = log[0].turns[0].situation
    seen, (choice,) = trained.scorer.foresee([situation]), trained.scorer.choose([situation], [0.0])
    assert seen.immediate + seen.future == pytest.approx(choice.values, abs=1e-4)
    assert seen.following.sum(axis=1) + seen.ending == pytest.approx(1, abs=1e-4)
    assert choice.abstract_state in seen.names


def test_each_stand_in_errs_more_on_the_dialogues_that_it_was_kept_from(trained):
    def error(scorer, dialogues):
        rated = [each for each in dialogues if each.rating]
        last = [each.turns[-1] for each in rated]
        finishing = scorer.foresee([turn.situation for turn in last]).finishing.reshape(
            len(last), -1
        )
        truth = [scorer.yardstick.scale * scorer.yardstick.of_rating(each.rating) for each in rated]
        return np.square(finishing[range(len(last)), [turn.sent for turn in last]] - truth).mean()

    errors = np.array([[error(s, d) for d, _ in trained.held_out] for _, s in trained.held_out])
    assert np.diag(errors).mean() > errors.mean()
    ids = [each.id for part in trained.held_out for each in part.dialogues]
    assert len(ids) == len(set(ids)) == 600 * 3 // 8


def test_a_version_that_has_outcomes_backwards_is_harmful_and_this_one_is_not(trained):
    def backwards(scorer):
        network = structs.replace(scorer.lookahead.network, head=-scorer.lookahead.network.head)
        return replace(scorer, lookahead=structs.replace(scorer.lookahead, network=network))

    held_out = [HeldOut(dialogues, backwards(scorer)) for dialogues, scorer in trained.held_out]
    assert "live version" in find_harm(backwards(trained.scorer), trained.scorer, held_out, {})
    assert find_harm(trained.scorer, trained.scorer, trained.held_out, {}) is None
    assert trained.harm is None


def test_weights_that_are_not_finite_are_harmful(trained):
    lookahead = trained.scorer.lookahead
    network = structs.replace(lookahead.network, mixing=lookahead.network.mixing * np.nan)
    broken = replace(trained.scorer, lookahead=structs.replace(lookahead, network=network))
    assert "finite" in find_harm(broken, None, [], {})


@pytest.mark.parametrize("kind", ["acts", "kmeans"])
def test_a_poor_abstraction_is_served_as_asked_and_the_advice_says_so(log, kind):
    report = completed(train(unlabelled(log[:120]), TrainingConfig(abstraction=kind), None)).report
    assert report["abstraction"]["kind"] == kind
    assert any("too coarse" in each for each in report["advice"])
    assert any("Too few data" in each for each in report["advice"])


def test_the_same_seed_gives_the_same_version(log):
    first, second = (completed(train(log[:10], TrainingConfig(), None)) for _ in range(2))
    assert first.scorer.to_files() == second.scorer.to_files()


def test_a_log_without_feedback_is_refused(log):
    silent = [structs.replace(each, rating=None) for each in unlabelled(log[:5])]
    with pytest.raises(NothingToLearn, match="no label, reward or rating"):
        completed(train(silent, TrainingConfig(), None))


def test_three_sales_in_a_hundred_long_dialogues_are_enough_to_plan_on():
    world = Showroom(5)
    log = [play(world, at_random)[0] for _ in range(105)]
    assert sum(turn.reward or 0 for each in log for turn in each.turns) == 3
    scorer = completed(train(log, TrainingConfig(), None)).scorer
    assert Exam(Showroom, 0, 40).sit_together(scorer, 105) > 0.5
