import pytest
from msgspec.structs import replace

from nextact_models.algorithms.material import completed
from nextact_models.algorithms.training import train
from nextact_models.dialogue.situation import Candidate, Choice, Message, Situation
from nextact_models.dialogue.training import TrainingConfig
from nextact_models.policy.builtin import load_builtin
from nextact_service.demo.world import Reaction, World, at_random, play
from nextact_service.explaining import explain

GRAB, WAIT = Candidate("Take the small prize"), Candidate("Wait for the big one")
START = Situation([Message("user", "What shall I do?")], [GRAB, WAIT])


class Marshmallow(World):
    """Grabbing earns 1 and ends it. Waiting earns nothing, and then 4."""

    replies = {"grab": [GRAB.text], "wait": [WAIT.text], "pay": ["Here it is"]}  # noqa: RUF012

    def begin(self):
        return START.messages[0].content

    def offer(self):
        return ["pay"] if self.turn else ["grab", "wait"]

    def react(self, move):
        if move == "wait":
            return Reaction("I have waited")
        return Reaction(None, reward=1 if move == "grab" else 4)

    def prefer(self):
        return ["wait", "pay"]


def trained(algorithm):
    world = Marshmallow()
    log = [play(world, at_random)[0] for _ in range(200)]
    return completed(train(log, TrainingConfig(algorithm=algorithm), None)).scorer


@pytest.fixture(scope="module")
def planner():
    return trained("bottleneck")


def test_it_tells_what_comes_now_from_what_comes_later(planner):
    grab, wait = explain(planner, START).candidates
    assert (grab.immediate, grab.future, grab.ending) == pytest.approx((1, 0, 1), abs=0.3)
    assert (wait.immediate, wait.future, wait.ending) == pytest.approx((0, 3.8, 0), abs=0.4)
    history = [*START.messages, Message("assistant", WAIT.text), Message("user", "I have waited")]
    (then,) = planner.choose([Situation(history, [Candidate("Here it is")])], [0.0])
    assert wait.next_states[0].state == then.abstract_state
    assert wait.next_states[0].probability > 0.8


def test_a_cost_is_paid_now(planner):
    free = explain(planner, START).candidates[1]
    costly = explain(planner, replace(START, candidates=[GRAB, replace(WAIT, cost=2)])).candidates[
        1
    ]
    assert (costly.immediate, costly.future) == pytest.approx((free.immediate - 2, free.future))


def test_the_parts_add_up_to_the_value_that_was_served(planner):
    parts = explain(planner, START, Choice([7.0, -7.0], [0, 0], [1, 0])).candidates
    assert [each.immediate + each.future + each.online for each in parts] == pytest.approx([7, -7])


def test_a_policy_that_does_not_look_ahead_says_so_and_invents_nothing():
    for policy, reason in [
        (load_builtin("first"), "fixed rule"),
        (load_builtin("starter"), "one turn"),
        (trained("fitted-q"), "without a simulator"),
    ]:
        explanation = explain(policy, START)
        assert reason in explanation.note
        (choice,) = policy.choose([START], [0.0])
        assert [each.value for each in explanation.candidates] == choice.values
        assert all(each.future is None and not each.next_states for each in explanation.candidates)
