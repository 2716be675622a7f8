"""Tabular Q-learning on rollouts from a Bottleneck Simulator (Serban et al., 2018, appendix E.7).

    Q(z, u) += α (r + γ max Q(z′, u′) − Q(z, u))

u is the abstract action, and the max is over what the next state offers. Many rollouts run side by
side, and the errors that fall on one cell are averaged.
"""

from collections.abc import Generator

import numpy as np

from nextact_models.simulator.bottleneck import Simulator
from nextact_models.simulator.stepping import best_actions, step
from nextact_models.text.arrays import Floats, Ints, select_runs

_ROLLOUTS, _STEPS = 256, 600
_EXPLORATION = 0.2
_RESTARTS = 0.02
"""A policy that stalls would otherwise keep its rollouts in a few states for ever."""


def learn_table(
    simulator: Simulator, cells: Ints, size: int, costs: Floats, rng: np.random.Generator
) -> Generator[float, None, Floats]:
    """The Q of each of `size` cells, before costs. One that was never tried gets the least.

    `cells` and `costs` have an entry for each of the simulator's actions. Yields the fraction done.
    """
    table, updates = np.zeros(size, np.float32), np.zeros(size)
    states = rng.choice(simulator.starts, _ROLLOUTS)
    for done in range(_STEPS):
        rows, offsets = select_runs(simulator.offsets, states)
        exploring = (rng.random(_ROLLOUTS) < _EXPLORATION).repeat(np.diff(offsets))
        chance = rng.random(len(rows), np.float32)
        scores = np.where(exploring, chance, table[cells[rows]] - costs[rows] + 1e-4 * chance)
        actions = rows[best_actions(scores, offsets)]

        following = step(simulator, actions, rng)
        rows, offsets = select_runs(simulator.offsets, following.clip(0))
        future = np.maximum.reduceat(table[cells[rows]] - costs[rows], offsets[:-1])
        targets = simulator.rewards[actions] + costs[actions]
        targets += simulator.discount * future * (following >= 0)
        visits = np.bincount(cells[actions], minlength=size)
        errors = np.bincount(cells[actions], targets - table[cells[actions]], size)
        updates += visits > 0
        table += errors / visits.clip(1) / updates.clip(1) ** 0.5

        over = (following < 0) | (rng.random(_ROLLOUTS) < _RESTARTS)
        states = np.where(over, rng.choice(simulator.starts, _ROLLOUTS), following)
        if done % 50 == 0:
            yield done / _STEPS
    return np.where(updates > 0, table, table[updates > 0].min())
