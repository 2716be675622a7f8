"""The paper's table 1, and the service's own training on the same 1,500 random transitions.

python -m benchmarks.home_world [--only table|auto] [--seeds N]
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from benchmarks.home_world.control import linear_player
from benchmarks.home_world.game import ACTIONS, STATES, Episode, Player, completion, random_play
from benchmarks.intervals import estimate
from nextact_models import BottleneckSimulator, Policy, TransitionLog
from nextact_models.algorithms.material import completed
from nextact_models.algorithms.training import train
from nextact_models.dialogue.training import Algorithm, TrainingConfig
from nextact_models.text.encoder import static_encoder

TRANSITIONS = 1500
CLUSTERS = (4, 16, 24, 32)
_SEEDS = {"table": 10, "auto": 50}


def trained_player(episodes: Sequence[Episode], algorithm: Algorithm, seed: int) -> Player:
    """What the service would train on these dialogues and then serve, without exploring."""
    dialogues = [episode.dialogue(str(number)) for number, episode in enumerate(episodes)]
    config = TrainingConfig(algorithm=algorithm, seed=seed)
    scorer = completed(train(dialogues, config, None)).scorer

    def player(going: Sequence[Episode]) -> list[int]:
        situations = [each.situation(len(each.actions)) for each in going]
        choices = scorer.choose(situations, [0.0] * len(going))
        return [int(np.argmax(choice.probabilities)) for choice in choices]

    return player


def published_players(episodes: Sequence[Episode], seed: int) -> Iterator[tuple[str, Player]]:
    """As in the paper, a state is the mean of its words' vectors, and k-means groups those."""
    vectors = static_encoder().encode([state.text for state in STATES]).vectors
    vector = dict(zip(STATES, vectors, strict=True))
    steps = []
    for episode in episodes:
        for step, action in enumerate(episode.actions):
            won = step == len(episode.states) - 1
            before, after = episode.states[step], episode.states[step + (not won)]
            steps.append((vector[before], action, float(won), vector[after], won))
    before, actions, rewards, after, ended = zip(*steps, strict=True)
    log = TransitionLog(before, actions, rewards, after, ended, len(ACTIONS))

    def greedy(policy: Policy) -> Player:
        best = dict(zip(STATES, policy.q(vectors).argmax(axis=1).tolist(), strict=True))
        return lambda going: [best[each.states[-1]] for each in going]

    for size in CLUSTERS:
        simulator = BottleneckSimulator.fit(log, size, by_worth=False, seed=seed)
        yield f"State Abstraction, {size} clusters", greedy(simulator.train_table(seed=seed))
        yield f"Bottleneck, {size} clusters", greedy(simulator.train_policy())


def players(part: str, seed: int, rng: np.random.Generator) -> Iterator[tuple[str, Player]]:
    episodes = random_play(TRANSITIONS, rng)
    if part == "auto":
        yield "auto, from the text alone", trained_player(episodes, "bottleneck", seed)
    else:
        yield "Random play", lambda going: rng.integers(len(ACTIONS), size=len(going)).tolist()
        yield from published_players(episodes, seed)
        yield "The fitted-q algorithm", trained_player(episodes, "fitted-q", seed)
        yield "Linear fitted Q, with bigrams", linear_player(episodes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=_SEEDS)
    parser.add_argument("--seeds", type=int, help="10 for the table and 50 for auto by default")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    print("| method | seeds | % within 20 steps | % within 3 |\n|---|---|---|---|")
    for part in [arguments.only] if arguments.only else _SEEDS:
        runs = defaultdict(list)
        for seed in range(arguments.seeds or _SEEDS[part]):
            rng = np.random.default_rng(seed)
            for name, player in players(part, seed, rng):
                runs[name].append(completion(player, rng))
                print(f"seed {seed}, {name}: {runs[name][-1][1]:.0f}% in 3", file=sys.stderr)
        for name, shares in runs.items():
            slow, quick = map(estimate, zip(*shares, strict=True))
            print(f"| {name} | {len(shares)} | {slow:.1f} | {quick:.1f} |", flush=True)


if __name__ == "__main__":
    main()
