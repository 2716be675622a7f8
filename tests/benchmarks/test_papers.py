import numpy as np
import pytest

from benchmarks.home_world.game import ACTIONS, completion
from benchmarks.papers.conversations import count_overlap, count_phrases


def test_specificity_and_coherence_count_content_words():
    assert count_phrases("Is the red parcel at your front door?") == 2
    assert count_overlap("Where is my Parcel?", "The parcel is at the door.") == 1


def test_home_world_is_hard_for_chance_and_takes_three_steps_at_best():
    rng = np.random.default_rng(0)
    clockwise = [ACTIONS.index(f"go {way}") for way in ("east", "south", "west", "north")]
    back = [ACTIONS.index(f"go {way}") for way in ("south", "west", "north", "east")]

    def best(state):
        ahead = (state.need - state.room) % 4
        return state.need if not ahead else (back if ahead == 3 else clockwise)[state.room]

    assert completion(lambda going: [best(each.states[-1]) for each in going], rng) == (100, 100)
    chance = [completion(lambda going: rng.integers(22, size=len(going)), rng)[0] for _ in range(9)]
    assert np.mean(chance) == pytest.approx(17, abs=3)
