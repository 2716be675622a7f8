from collections.abc import Callable, Sequence
from statistics import fmean

from nextact_models.dialogue.situation import Situation
from nextact_service.demo.help_desk import HelpDesk
from nextact_service.demo.help_desk_lines import REPLIES
from nextact_service.demo.world import at_best, at_random, play


def mean_worth(world: HelpDesk, policy: Callable[[Situation], Sequence[float]]) -> float:
    return fmean(play(world, policy)[1] for _ in range(300))


def flatter(situation: Situation) -> list[float]:
    return [float(c.text in REPLIES["apologise"]) for c in situation.candidates]


def test_the_best_play_takes_four_turns_or_more_and_satisfies():
    world = HelpDesk(0)
    played = [play(world, at_best(world)) for _ in range(200)]
    assert min(len(dialogue.turns) for dialogue, _ in played) == 4
    assert fmean(worth for _, worth in played) > 0.9


def test_straying_from_the_best_play_costs():
    world = HelpDesk(0)
    best = at_best(world)

    def stray(situation: Situation) -> list[float]:
        return [0.9 * p + 0.1 / len(situation.candidates) for p in best(situation)]

    assert mean_worth(world, best) > mean_worth(world, stray) > mean_worth(world, at_random)


def test_flattery_gets_better_labels_than_the_best_play_and_less_than_random_play():
    world = HelpDesk(0)

    def mean_label(policy: Callable[[Situation], Sequence[float]]) -> float:
        turns = [turn for _ in range(100) for turn in play(world, policy)[0].turns]
        return fmean(label for turn in turns for label in turn.labels.values())

    assert mean_label(flatter) > mean_label(at_best(world)) + 1
    assert mean_worth(world, flatter) < mean_worth(world, at_random)


def test_a_quarter_of_replies_are_labelled_and_half_of_dialogues_rated():
    world = HelpDesk(0)
    log = [play(world, at_random)[0] for _ in range(500)]
    assert 0.22 < fmean(bool(turn.labels) for d in log for turn in d.turns) < 0.28
    assert 0.44 < fmean(d.rating is not None for d in log) < 0.56


def test_a_seed_replays_the_same_dialogue():
    assert play(HelpDesk(7), at_random) == play(HelpDesk(7), at_random)
