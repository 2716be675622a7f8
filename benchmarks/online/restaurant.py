"""The Restaurant task, with its actions as routes and its state in `features`.

The server chooses every action itself, and is told nothing but the reward at the close.
"""

import argparse
from typing import Any

import numpy as np
from httpx2 import Client

from benchmarks.intervals import estimate
from benchmarks.online.choosers import wait_learned
from benchmarks.restaurant.task import (
    ACTIONS,
    CLOSE,
    LONGEST,
    SLOTS,
    Flags,
    Forms,
    Ints,
    hand_coded,
    mean_return,
)
from benchmarks.server import serving, wait_settled
from nextact_models.online.filters import Doubles

_TURNS = (250, 500, 1000, 2000)
_TEST_DIALOGUES = 200


def _select(client: Client, state: Doubles, allowed: Flags, **fields: Any) -> int:
    offered = np.flatnonzero(allowed)
    request = {
        "messages": [],
        "candidates": [{"source": ACTIONS[action].name} for action in offered],
        "features": dict(zip(SLOTS, state.tolist(), strict=True)),
    }
    answer = client.post("/v1/select", json=request | fields).raise_for_status()
    return int(offered[answer.json()["index"]])


def _converse(client: Client, name: str, random: np.random.Generator) -> int:
    """Plays one dialogue, and returns its length."""
    form, turns, action, reward = Forms(1, random), 0, None, 0.0
    while action != CLOSE and turns < LONGEST:
        action = _select(client, form.states[0], form.allowed[0], dialogue_id=name)
        reward = float(form.step(np.array([action]))[0])
        turns += 1
    feedback = {"dialogue_id": name, "reward": reward, "end": True}
    client.post("/v1/feedback", json=feedback).raise_for_status()
    return turns


def _returns(seed: int) -> list[float]:
    random, returns, turns = np.random.default_rng(seed), [], 0
    with serving() as client:

        def play(states: Doubles, allowed: Flags) -> Ints:
            pairs = zip(states, allowed, strict=True)
            return np.array([_select(client, *each, explore=False, dry_run=True) for each in pairs])

        for goal in _TURNS:
            while turns < goal:
                turns += _converse(client, f"from turn {turns}", random)
                wait_learned(client)
            wait_settled(client)
            returns.append(mean_return(play, _TEST_DIALOGUES, random))
    return returns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    returns = np.array([_returns(seed) for seed in range(parser.parse_args().seeds)])
    print("| return |", " | ".join(f"{turns:,} turns" for turns in _TURNS), "|")
    print("|---" * (len(_TURNS) + 1) + "|")
    print("| nextact |", " | ".join(f"{estimate(each):.1f}" for each in returns.T), "|")
    baseline = mean_return(hand_coded, 200_000, np.random.default_rng(0))
    print(f"\nThe hand-coded policy returns {baseline:.1f}.")


if __name__ == "__main__":
    main()
