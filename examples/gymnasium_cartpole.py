"""Learns to balance CartPole from 2,000 steps of random play, with no text and no server.

pip install gymnasium
python examples/gymnasium_cartpole.py
"""

from collections.abc import Callable

import gymnasium
import numpy as np
from numpy.typing import NDArray

from nextact_models import BottleneckSimulator, Instrumental, Transition, TransitionLog

Observation = NDArray[np.float32]

env = gymnasium.make("CartPole-v1")
rng = np.random.default_rng(0)


def balanced(act: Callable[[Observation], int], episodes: int = 5) -> float:
    """How many steps the pole stays up, on average."""
    steps = 0
    for seed in range(episodes):
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            observation, _, terminated, truncated, _ = env.step(act(observation))
            steps, over = steps + 1, terminated or truncated
    return steps / episodes


def at_random(observation: Observation) -> int:
    return int(rng.integers(2))


steps = []
observation = env.reset(seed=0)[0]
for _ in range(2000):
    action = at_random(observation)
    following, reward, terminated, truncated, _ = env.step(action)
    steps.append((observation, action, float(reward), following, terminated))
    observation = env.reset()[0] if terminated or truncated else following
print("random:", balanced(at_random))


def tilt(observations: Observation) -> NDArray[np.int64]:
    """An abstraction: 6 bands of the pole's angle by 6 of its speed. A number would do k-means."""
    angles = np.digitize(observations[:, 2], [-0.1, -0.03, 0, 0.03, 0.1])
    return 6 * angles + np.digitize(observations[:, 3], [-1, -0.3, 0, 0.3, 1])


observations, actions, rewards, followers, endings = zip(*steps, strict=True)
log = TransitionLog(observations, actions, rewards, followers, endings, action_count=2)
simulator = BottleneckSimulator.fit(log, tilt)
print("bottleneck:", balanced(simulator.train_policy().act))


def features(observation: Observation) -> NDArray[np.float64]:
    """A row for each action: a quadratic in the observation, in that action's own columns."""
    terms = np.append(observation * [0.5, 1, 10, 1], 1)
    return np.kron(np.eye(2), np.outer(terms, terms)[np.triu_indices(5)])


ktd = Instrumental.start(100 * np.eye(30))
for observation, action, reward, following, terminated in steps:
    successors = None if terminated else features(following)
    ktd.update(Transition(features(observation)[action], reward, successors, discount=0.95))
print("ktd:", balanced(lambda observation: int((features(observation) @ ktd.mean).argmax())))
