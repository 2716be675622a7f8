"""Table 2's rollouts and table 4's wording, with the true return that neither table could show."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from benchmarks.papers.policies import picks, train_all
from nextact_models.algorithms.bottleneck import model_of
from nextact_models.algorithms.material import completed
from nextact_models.algorithms.training import prepare
from nextact_models.dialogue.history import Dialogue
from nextact_models.dialogue.situation import Situation
from nextact_models.dialogue.training import TrainingConfig
from nextact_models.policy.scorer import Scorer
from nextact_models.simulator.stepping import step
from nextact_models.text.words import CONTENT, split, traits_of
from nextact_service.demo.world import World, at_random, play

_LOGGED, _ROLLOUTS, _PLAYED = 500, 500, 300
_LONGEST_ROLLOUT = 100


class Figures(NamedTuple):
    simulated_return: float
    simulated_reward: float
    true_return: float
    phrases: float
    overlap: float
    next_overlap: float


class Referee:
    """The paper's simulator, with its 60 states, fitted to dialogues that no policy trained on."""

    def __init__(self, dialogues: Sequence[Dialogue], seed: int) -> None:
        material, _ = completed(prepare(dialogues, TrainingConfig(abstraction="acts", seed=seed)))
        model = completed(model_of(material, by_worth=False))
        self._simulator, self._scale = model.simulator, material.yardstick.scale
        self._situations = [material.log.turns[each].situation for each in model.offers.states]

    def rollouts(self, scorer: Scorer, rng: np.random.Generator) -> tuple[float, float]:
        """The mean return, and the mean reward of a step."""
        simulator = self._simulator
        actions = simulator.offsets[:-1] + picks(scorer, self._situations, rng)
        states, total, steps = rng.choice(simulator.starts, _ROLLOUTS), 0.0, 0
        for _ in range(_LONGEST_ROLLOUT):
            total += self._scale * float(simulator.rewards[actions[states]].sum())
            steps += len(states)
            states = step(simulator, actions[states], rng)
            states = states[states >= 0]
        return total / _ROLLOUTS, total / steps


def compare(kind: type[World], seed: int) -> dict[str, Figures]:
    world, rng = kind(seed), np.random.default_rng(seed)
    logs = [[play(world, at_random)[0] for _ in range(_LOGGED)] for _ in range(2)]
    referee = Referee(logs[1], seed)
    return {
        name: Figures(*referee.rollouts(scorer, rng), *_converse(kind, scorer, seed, rng))
        for name, scorer in train_all(logs[0], seed).items()
    }


def _converse(
    kind: type[World], scorer: Scorer, seed: int, rng: np.random.Generator
) -> tuple[float, float, float, float]:
    """Every policy meets the same users, all at once."""
    worlds = [kind((seed + 1) * 10_000 + user) for user in range(_PLAYED)]
    going: list[tuple[World, Situation]] = [(world, world.reset()[0]) for world in worlds]
    total, phrases, overlaps, next_overlaps = 0.0, [], [], []
    while going:
        turns, going = going, []
        picked = picks(scorer, [situation for _, situation in turns], rng)
        for (world, situation), pick in zip(turns, picked, strict=True):
            reply = situation.candidates[pick].text or ""
            heard = [each.content for each in situation.messages if each.role == "user"]
            phrases.append(count_phrases(reply))
            overlaps.append(count_overlap(heard[-1], reply))
            next_overlaps += [count_overlap(earlier, reply) for earlier in heard[-2:-1]]
            following, worth, *_ = world.step(pick)
            total += worth
            if following is not None:
                going.append((world, following))
    means = [sum(each) / max(len(each), 1) for each in (phrases, overlaps, next_overlaps)]
    return total / _PLAYED, means[0], means[1], means[2]


def count_phrases(text: str) -> int:
    """Runs of content words. They stand in for noun phrases, as we have no tagger."""
    return sum(content for content, _ in groupby(map(_is_content, split(text))))


def count_overlap(first: str, second: str) -> int:
    """The content words that two texts share."""
    words = [set(split(text.lower())) for text in (first, second)]
    return sum(map(_is_content, words[0] & words[1]))


def _is_content(word: str) -> bool:
    return traits_of(word)[CONTENT]
