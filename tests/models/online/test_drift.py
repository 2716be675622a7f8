import numpy as np
import pytest

from nextact_models.online.drift import DriftWatch


def alarms(errors):
    watch, found = DriftWatch(), []
    for step, error in enumerate(errors.tolist()):
        watch.note(step, step, 0, error)
        found += [step] * watch.has_changed(step)
    return found


@pytest.mark.parametrize("chance", [0.5, 0.8, 0.05])
def test_steady_thumbs_raise_no_alarm(chance):
    thumbs = np.random.default_rng(0).random(10_000) < chance
    assert alarms(2.0 * (thumbs - chance)) == []


@pytest.mark.parametrize("shift", [-0.5, 0.5])
def test_a_shift_as_large_as_the_noise_is_found_within_fifty_steps(shift):
    errors = np.random.default_rng(0).normal(0.0, 0.5, 1100)
    errors[1000:] += shift
    assert 1000 < alarms(errors)[0] < 1050
