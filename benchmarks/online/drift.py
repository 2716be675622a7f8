"""The best of four sources becomes the worst. How soon does the traffic move to the new best?"""

import argparse
import random
from collections.abc import Sequence

import numpy as np

from benchmarks.intervals import estimate
from benchmarks.online.choosers import WABBITS, Round, served_choices

_SOURCES = ("faq", "search", "model", "template")
_BEFORE, _AFTER = (0.8, 0.6, 0.45, 0.3), (0.15, 0.6, 0.45, 0.3)
"""Each source's chance of a thumb up."""
_CHANGE, _TURNS = 2000, 2500
_FIRST_SEED = 100
_SAID = ("Where is my order?", "I cannot log in.", "How do I get a refund?", "What does it cost?")


def _rounds(seed: int) -> list[Round]:
    chance = random.Random(seed)
    return [
        Round(
            [{"role": "user", "content": chance.choice(_SAID)}],
            [None] * len(_SOURCES),
            _SOURCES,
            [5 if chance.random() < up else 1 for up in (_BEFORE if turn < _CHANGE else _AFTER)],
        )
        for turn in range(_TURNS)
    ]


def _shares(chosen: Sequence[int]) -> list[float]:
    before, after = np.split(np.array(chosen), [_CHANGE])
    best, new_best = before == np.argmax(_BEFORE), after == np.argmax(_AFTER)
    return [float(part.mean()) for part in (best, new_best, new_best[-100:])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    runs = [_rounds(_FIRST_SEED + seed) for seed in range(parser.parse_args().seeds)]
    ours = np.array([_shares(served_choices(rounds)) for rounds in runs])
    peers = [
        np.array([_shares(peer.choices(rounds, seed)) for seed, rounds in enumerate(runs)])
        for peer in WABBITS
        if not peer.length
    ]
    best_peer = max(peers, key=lambda shares: shares[:, :2].mean())
    print("| the best source's share | before | the next 500 turns | the last 100 of them |")
    print("|---|---|---|---|")
    for name, shares in (("nextact", ours), ("Vowpal Wabbit, its best setting", best_peer)):
        print(f"| {name} |", " | ".join(f"{estimate(each):.2f}" for each in shares.T), "|")


if __name__ == "__main__":
    main()
