import subprocess
import sys

import numpy as np
import pytest

import nextact_models
from nextact_models import BottleneckSimulator, TransitionLog, fitted_q

CELLS = np.eye(3)
LEAVE, ADVANCE = 0, 1


@pytest.fixture(scope="module")
def log():
    """A corridor: leaving pays 20 at once, and walking through all three cells pays 100."""
    rng, steps, cell = np.random.default_rng(0), [], 0
    for _ in range(200):
        action = int(rng.random() < 0.7)
        ended = action == LEAVE or cell == 2
        reward = 20 if action == LEAVE else 100 * ended
        steps.append((CELLS[cell], action, reward, CELLS[min(cell + 1, 2)], ended))
        cell = 0 if ended else cell + 1
    return TransitionLog(*zip(*steps, strict=True), action_count=2)


@pytest.fixture(scope="module")
def simulator(log):
    return BottleneckSimulator.fit(log, 3, discount=0.9, by_worth=False)


@pytest.mark.parametrize("method", ["train_policy", "train_by_rollouts", "train_table", "fitted_q"])
def test_q_is_the_discounted_return_in_the_callers_units(log, simulator, method):
    policy = fitted_q(log, discount=0.9) if method == "fitted_q" else getattr(simulator, method)()
    assert policy.q(CELLS) == pytest.approx(np.array([[20, 81], [20, 90], [20, 100]]), abs=8)
    assert policy.act(CELLS[0]) == ADVANCE
    assert simulator.evaluate(policy) == pytest.approx(81, abs=8)


def test_a_time_limit_cuts_an_episode_off_and_does_not_end_it():
    before, after = [[0], [1], [7], [0]], [[1], [2], [8], [1]]
    experience = TransitionLog(before, [0] * 4, [1] * 4, after, [0, 0, 1, 0], 2).experience
    assert experience.successors.tolist() == [1, 2, -1, -1, 5, -1]
    assert experience.ended.tolist() == [False, False, False, True, False, False]
    assert experience.episodes.tolist() == [0, 0, 0, 1, 2, 2]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("observations", [0, 1]),
        ("observations", [[0], [np.nan]]),
        ("actions", [0, 2]),
        ("actions", [0, 0.5]),
        ("rewards", [1]),
        ("next_observations", [[0, 0], [1, 1]]),
    ],
)
def test_a_bad_array_is_refused_by_name(field, value):
    good = {
        "observations": [[0], [1]],
        "actions": [0, 1],
        "rewards": [0, 1],
        "next_observations": [[1], [2]],
        "terminated": [False, True],
    }
    with pytest.raises(ValueError, match=f"^{field} must"):
        TransitionLog(**good | {field: value}, action_count=2)


def test_bad_settings_and_observations_are_refused(log, simulator):
    with pytest.raises(ValueError, match="whole number"):
        BottleneckSimulator.fit(log, lambda rows: rows[:, 0])
    with pytest.raises(ValueError, match="clusters"):
        BottleneckSimulator.fit(log, 0)
    with pytest.raises(ValueError, match="discount"):
        fitted_q(log, discount=1)
    with pytest.raises(ValueError, match=r"shape \(n, 3\)"):
        simulator.train_policy().act([1, 0])


def test_every_exported_name_loads_and_no_other():
    assert [getattr(nextact_models, name).__name__ for name in nextact_models.__all__] == list(
        nextact_models.__all__
    )
    assert not hasattr(nextact_models, "Scorer")


def test_the_dialogue_types_load_neither_torch_nor_numpy():
    code = (
        "import sys, nextact_models.dialogue.training; print({'torch', 'numpy'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
