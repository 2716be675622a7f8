"""The time of one KTD update on the Restaurant task's 351 weights, beside the naive form."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.intervals import estimate
from benchmarks.restaurant.task import WEIGHTS, logged
from nextact_models.online.filters import FILTERS, KalmanFilter, SigmaPoint, Transition

_RUNS, _TURNS = 5, 100


def naive_update(kalman: KalmanFilter, transition: Transition) -> None:
    """KTD-Q as it is written down: it builds every sigma point, and evaluates each in turn."""
    phi, reward, successors, discount, noise, offsets = transition
    size, kappa = len(kalman.mean), SigmaPoint.kappa
    root = np.linalg.cholesky((size + kappa) * kalman.covariance)
    points = [kalman.mean, *(kalman.mean + root.T), *(kalman.mean - root.T)]
    weights = [kappa / (size + kappa)] + [0.5 / (size + kappa)] * (2 * size)
    rewards = [
        point @ phi - (0.0 if successors is None else discount * max(successors @ point + offsets))
        for point in points
    ]
    expected = sum(weight * each for weight, each in zip(weights, rewards, strict=True))
    total, cross = noise, np.zeros(size)
    for weight, point, each in zip(weights, points, rewards, strict=True):
        total += weight * (each - expected) ** 2
        cross += weight * (each - expected) * (point - kalman.mean)
    gain = cross / total
    kalman.mean = kalman.mean + gain * (reward - expected)
    kalman.covariance = kalman.covariance - total * np.outer(gain, gain)


def _milliseconds(update: Callable[[Transition], object], log: Sequence[Transition]) -> float:
    start = time.process_time()
    for transition in log:
        update(transition)
    return 1000 * (time.process_time() - start) / len(log)


def main() -> None:
    prior = 10 * np.eye(WEIGHTS)
    times: dict[str, list[float]] = {name: [] for name in ("naive", *FILTERS)}
    with threadpool_limits(1):
        for seed in range(_RUNS):
            log = logged(_TURNS, np.random.default_rng(seed))
            times["naive"].append(
                _milliseconds(partial(naive_update, SigmaPoint.start(prior)), log)
            )
            for name, kind in FILTERS.items():
                times[name].append(_milliseconds(kind.start(prior).update, log))
    print("| form | ms an update | times faster than naive |\n|---|---|---|")
    for name, runs in times.items():
        print(f"| {name} | {estimate(runs):.3f} | {np.mean(times['naive']) / np.mean(runs):.0f} |")


if __name__ == "__main__":
    main()
