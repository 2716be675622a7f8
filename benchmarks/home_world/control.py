"""The control: fitted Q iteration on words and bigrams, with a ridge regression for each action."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.home_world.game import ACTIONS, STATES, Episode, Player

_RIDGE, _DISCOUNT, _SWEEPS = 1.0, 0.9, 50


def linear_player(episodes: Sequence[Episode]) -> Player:
    counter = CountVectorizer(ngram_range=(1, 2), binary=True)
    terms = counter.fit_transform([state.text for state in STATES]).toarray()
    kernel = (terms @ terms.T).astype(np.float64)
    number = {state: place for place, state in enumerate(STATES)}
    steps: list[tuple[int, int, int]] = []
    for episode in episodes:
        visited = [*(number[state] for state in episode.states), -1]
        steps += zip(visited, episode.actions, visited[1:], strict=False)
    before, actions, after = np.array(steps).T
    # Ridge regression is linear in its targets, so each action's is one matrix.
    smoothers = []
    for action in range(len(ACTIONS)):
        seen = before[actions == action]
        gram = kernel[np.ix_(seen, seen)] + _RIDGE * np.eye(len(seen))
        smoothers.append(np.linalg.solve(gram, kernel[seen]))
    q = np.zeros((len(ACTIONS), len(STATES)))
    for _ in range(_SWEEPS):
        targets = np.where(after < 0, 1, _DISCOUNT * q.max(axis=0).clip(0, 1)[after])
        q = np.array([targets[actions == action] @ each for action, each in enumerate(smoothers)])
    best = q.argmax(axis=0).tolist()
    return lambda going: [best[number[each.states[-1]]] for each in going]
