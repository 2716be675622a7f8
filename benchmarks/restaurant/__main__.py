"""The paper's comparison: the return of each learner's greedy policy as the log grows."""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from benchmarks.intervals import estimate
from benchmarks.restaurant.task import (
    WEIGHTS,
    greedy,
    hand_coded,
    logged,
    mean_return,
    sharing_prior,
)
from nextact_models.online.baselines import fitted_q, lspi, q_learning
from nextact_models.online.filters import (
    Doubles,
    Instrumental,
    KalmanFilter,
    Linearised,
    SigmaPoint,
    Transition,
)

_TURNS = (50, 100, 250, 500, 1000, 2000, 5000)
_TABLED = (250, 500, 1000, 5000)
_DIALOGUES = 500
_RIDGE = 0.3

Learn = Callable[[Sequence[Transition]], Iterator[Doubles]]
"""From a log to the weights after each of `_TURNS`."""


def _filtered(
    kind: type[KalmanFilter], prior: Doubles, step_noise: float, log: Sequence[Transition]
) -> Iterator[Doubles]:
    """A closing reward has noise 1. The other steps have `step_noise`."""
    kalman = kind.start(prior)
    for turns, transition in enumerate(log, 1):
        closes = transition.successors is None
        kalman.update(transition._replace(noise=1.0 if closes else step_noise))
        if turns in _TURNS:
            yield kalman.mean


def _refitted(
    fit: Callable[[Sequence[Transition]], Doubles], log: Sequence[Transition]
) -> Iterator[Doubles]:
    return (fit(log[:turns]) for turns in _TURNS)


def _learners() -> dict[str, Learn]:
    identity = np.eye(WEIGHTS)
    return {
        "Q-learning": partial(_refitted, partial(q_learning, size=WEIGHTS)),
        "LSPI": partial(_refitted, partial(lspi, ridge=_RIDGE)),
        "Fitted Q": partial(_refitted, partial(fitted_q, ridge=_RIDGE)),
        "Sigma-point KTD-Q": partial(_filtered, SigmaPoint, 10 * identity, 1.0),
        "Linearised KTD": partial(_filtered, Linearised, 10 * identity, 1.0),
        "Instrumental KTD": partial(_filtered, Instrumental, identity, 0.3),
        "Instrumental KTD, sharing prior": partial(_filtered, Instrumental, sharing_prior(), 0.3),
    }


def _plot(returns: Mapping[str, Doubles], baseline: float, path: Path) -> None:
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, runs in returns.items():
        means, margins = np.array([estimate(column) for column in runs.T]).T
        (line,) = axes.plot(_TURNS, means, "o-" if "KTD" in name else "s--", ms=4, label=name)
        axes.fill_between(
            _TURNS, means - margins, means + margins, color=line.get_color(), alpha=0.15, lw=0
        )
    axes.axhline(baseline, color="black", linestyle=":", label="Hand-coded")
    axes.set(xscale="log", xlabel="Logged turns", ylabel="Discounted return")
    axes.set_title("Restaurant: mean over seeds, with 95% intervals")
    axes.set_xticks(_TURNS, [f"{turns:,}" for turns in _TURNS])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--plot", type=Path, default=Path("docs/images/restaurant.png"))
    arguments = parser.parse_args()

    learners = _learners()
    returns = {name: np.zeros((arguments.seeds, len(_TURNS))) for name in learners}
    with threadpool_limits(1):
        for seed in range(arguments.seeds):
            random = np.random.default_rng(seed)
            log = logged(_TURNS[-1], random)
            for name, learn in learners.items():
                plays = map(greedy, learn(log))
                returns[name][seed] = [mean_return(play, _DIALOGUES, random) for play in plays]
    baseline = mean_return(hand_coded, 200_000, np.random.default_rng(0))

    print("| learner |", " | ".join(f"{turns:,} turns" for turns in _TABLED), "|")
    print("|---" * (len(_TABLED) + 1) + "|")
    for name, runs in returns.items():
        cells = (f"{estimate(runs[:, _TURNS.index(turns)]):.1f}" for turns in _TABLED)
        print(f"| {name} |", " | ".join(cells), "|")
    print(f"\nThe hand-coded policy returns {baseline:.1f}.")
    _plot(returns, baseline, arguments.plot)


if __name__ == "__main__":
    main()
