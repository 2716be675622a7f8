import pytest

from benchmarks.worlds.catalogue import WORLDS
from benchmarks.worlds.exam import Exam
from benchmarks.worlds.router import Router
from benchmarks.worlds.wabbit import Wabbit
from nextact_service.demo.world import at_best, at_random, play


@pytest.mark.parametrize("kind", WORLDS.values())
def test_the_best_play_is_worth_more_than_chance_and_takes_several_turns(kind):
    world = kind(0)
    best, chance = ([play(world, each) for _ in range(100)] for each in (at_best(world), at_random))
    assert sum(worth for _, worth in best) > sum(worth for _, worth in chance) + 50
    assert sum(len(dialogue.turns) for dialogue, _ in best) > 250


def test_a_policy_that_ignores_the_dialogue_scores_about_zero():
    assert Exam(Router, 0).sit(lambda situation: 0, 1000) == pytest.approx(0, abs=0.08)


def test_the_peer_learns():
    peer = Wabbit(("us", "fs", "hs"), "--epsilon 0.2")
    assert next(peer.curve(Router(0), Exam(Router, 0), [600])) > 0.05
