"""The Restaurant task. The paper leaves its simulated user out, so this one is ours.

A slot has a belief p, which is 0 while it is empty, and may be confirmed. One turn in ten is lost.
Asking draws p from Beta(6, 1.5), and the value heard is right with probability p. A "yes" to a
confirmation updates p by Bayes' rule, and a "no" empties the slot.
"""

from collections import defaultdict
from collections.abc import Callable
from itertools import permutations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextact_models.online.filters import Doubles, Transition

Flags = NDArray[np.bool_]
Ints = NDArray[np.int64]

SLOTS = ("area", "cuisine", "price")
DISCOUNT = 0.95
LONGEST = 100

_NONE = -1
_LOST, _YES_IF_RIGHT = 0.1, 0.98
_EXPLICIT_YES_IF_WRONG, _IMPLICIT_YES_IF_WRONG = 0.02, 0.20
_RIGHT, _WRONG = 25.0, -75.0


class Action(NamedTuple):
    asks: int
    confirms: int

    @property
    def name(self) -> str:
        steps = zip(("confirm", "ask"), (self.confirms, self.asks), strict=True)
        return " and ".join(f"{verb} {SLOTS[at]}" for verb, at in steps if at != _NONE) or "close"


ACTIONS = (
    *(Action(slot, _NONE) for slot in range(3)),
    *(Action(_NONE, slot) for slot in range(3)),
    *(Action(*pair) for pair in permutations(range(3), 2)),
    Action(_NONE, _NONE),
)
CLOSE = len(ACTIONS) - 1
_ASKS, _CONFIRMS = np.array(ACTIONS).T

_GRID = tuple(product(range(3), repeat=3))
WEIGHTS = len(ACTIONS) * len(_GRID)

Play = Callable[[Doubles, Flags], Ints]
"""From states and allowed actions to the action taken in each."""


class Forms:
    """Several dialogues, played in step."""

    def __init__(self, count: int, random: np.random.Generator) -> None:
        self._random = random
        self._belief = np.zeros((count, 3))
        self._right = np.zeros((count, 3), np.bool_)
        self._confirmed = np.zeros((count, 3), np.bool_)

    @property
    def states(self) -> Doubles:
        return (self._belief + self._confirmed) / 2

    @property
    def allowed(self) -> Flags:
        filled = self._belief > 0
        may_ask = ~self._confirmed[:, _ASKS] | (_ASKS == _NONE)
        may_confirm = (filled & ~self._confirmed)[:, _CONFIRMS] | (_CONFIRMS == _NONE)
        allowed: Flags = may_ask & may_confirm
        allowed[:, CLOSE] = filled.all(axis=1)
        return allowed

    def step(self, actions: Ints) -> Doubles:
        """The rewards, which are zero unless the action closes the dialogue."""
        rewards = np.where(self._right, _RIGHT, _WRONG).sum(axis=1) * (actions == CLOSE)
        heard = self._random.random(len(actions)) >= _LOST
        asks, confirms = _ASKS[actions], _CONFIRMS[actions]

        rows = np.flatnonzero(heard & (confirms != _NONE))
        at = rows, confirms[rows]
        if_wrong = np.where(asks[rows] == _NONE, _EXPLICIT_YES_IF_WRONG, _IMPLICIT_YES_IF_WRONG)
        yes = self._random.random(len(rows)) < np.where(self._right[at], _YES_IF_RIGHT, if_wrong)
        right = self._belief[at] * _YES_IF_RIGHT
        self._belief[at] = yes * right / (right + (1 - self._belief[at]) * if_wrong)
        self._confirmed[at] = yes

        rows = np.flatnonzero(heard & (asks != _NONE))
        at = rows, asks[rows]
        self._belief[at] = self._random.beta(6.0, 1.5, len(rows))
        self._right[at] = self._random.random(len(rows)) < self._belief[at]
        return np.asarray(rewards, np.float64)


def hand_coded(states: Doubles, allowed: Flags) -> Ints:
    """Asks for the first empty slot, or else closes."""
    return np.where(allowed[:, CLOSE], CLOSE, (states == 0).argmax(axis=1))


def greedy(theta: Doubles) -> Play:
    def play(states: Doubles, allowed: Flags) -> Ints:
        values = _bumps(states) @ theta.reshape(len(ACTIONS), -1).T
        best: Ints = np.where(allowed, values, -np.inf).argmax(axis=1)
        return best

    return play


def mean_return(play: Play, dialogues: int, random: np.random.Generator) -> float:
    """Discounted. As in the paper, a dialogue that is not closed in 100 turns earns nothing."""
    forms, total = Forms(dialogues, random), 0.0
    going = np.ones(dialogues, np.bool_)
    for turn in range(LONGEST):
        actions = np.full(dialogues, CLOSE)
        actions[going] = play(forms.states[going], forms.allowed[going])
        total += DISCOUNT**turn * forms.step(actions)[going].sum()
        going &= actions != CLOSE
        if not going.any():
            break
    return float(total / dialogues)


def logged(turns: int, random: np.random.Generator) -> list[Transition]:
    """Whole dialogues in order, in which each action is as likely to be random as hand-coded."""
    count = turns // 4 + 1
    forms = Forms(count, random)
    dialogues: list[list[Transition]] = [[] for _ in range(count)]
    going = np.ones(count, np.bool_)
    while going.any():
        states, allowed = forms.states, forms.allowed
        at_random = (random.random(allowed.shape) * allowed).argmax(axis=1)
        actions = np.where(random.random(count) < 0.5, at_random, hand_coded(states, allowed))
        rewards = forms.step(actions)
        before, after, offered = _bumps(states), _bumps(forms.states), forms.allowed
        for row in np.flatnonzero(going):
            phi = _features(before[row], actions[row : row + 1])[0]
            closed = actions[row] == CLOSE
            successors = None if closed else _features(after[row], np.flatnonzero(offered[row]))
            dialogues[row].append(Transition(phi, rewards[row], successors, DISCOUNT))
        going &= actions != CLOSE
    return [each for dialogue in dialogues for each in dialogue][:turns]


def sharing_prior() -> Doubles:
    """A prior that knows the task: the slots are interchangeable, and Q is nearly linear in them.

    It is a sum of independent directions in the weights. Some are lines through the states, which
    all actions share, or all actions of one kind, by the part that a slot plays in the action.
    The others tie together the weights that renaming the slots maps onto each other.
    """
    states = np.array(list(product((0.0, 0.3, 0.4, 0.45, 0.5, 0.95, 1.0), repeat=3)))
    bumps = _bumps(states)
    fit = np.linalg.solve(bumps.T @ bumps + 1e-3 * np.eye(len(_GRID)), bumps.T)
    level, slopes = fit.sum(axis=1), (fit @ (states - 0.5)).T

    shape = len(ACTIONS), len(_GRID)
    shared = np.tile([level, slopes.sum(axis=0)], len(ACTIONS))
    lines: defaultdict[object, Doubles] = defaultdict(lambda: np.zeros(shape))
    ties: defaultdict[object, Doubles] = defaultdict(lambda: np.zeros(shape))
    for row, action in enumerate(ACTIONS):
        kind = action.asks != _NONE, action.confirms != _NONE
        lines[kind][row] = level
        for slot, slope in enumerate(slopes):
            lines[kind, action.asks == slot, action.confirms == slot][row] += slope
        for column, point in enumerate(_GRID):
            touched = tuple(_NONE if slot == _NONE else point[slot] for slot in action)
            ties[touched, tuple(sorted(point))][row, column] = 1.0

    prior: Doubles = 0.003 * np.eye(WEIGHTS) + 10.0 * shared.T @ shared
    for variance, directions in ((1.0, lines), (0.1, ties)):
        matrix = np.array([each.ravel() for each in directions.values()])
        prior += variance * matrix.T @ matrix
    return prior


def _bumps(states: Doubles) -> Doubles:
    """The paper's 27 Gaussians, three to a dimension, of standard deviation 1/3."""
    distances = ((states[:, None] - np.array(_GRID) / 2) ** 2).sum(axis=2)
    return np.asarray(np.exp(-4.5 * distances))


def _features(bumps: Doubles, actions: Ints) -> Doubles:
    features = np.zeros((len(actions), len(ACTIONS), len(_GRID)))
    features[np.arange(len(actions)), actions] = bumps
    return features.reshape(len(actions), WEIGHTS)
