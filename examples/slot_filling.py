"""Slot filling: nextact learns when to ask, confirm and book, from `features` and no text.

The user is simulated. Speech recognition hears each slot with some confidence, which is also the
chance that it heard right. A turn costs 1. A right booking earns 20, and a wrong one loses 20.
"""

import argparse
import random
from statistics import fmean

from nextact_client import Candidate, Client

SLOTS = ("date", "guests")


def actions(confidence: dict[str, float]) -> list[Candidate]:
    """Only what makes sense is offered. A candidate's own features tell of its slot."""
    offered: list[Candidate] = []
    for slot in SLOTS:
        if not confidence[slot]:
            offered.append({"source": "ask", "payload": slot})
        elif confidence[slot] < 1:
            doubt = 1 - confidence[slot]
            offered.append({"source": "confirm", "payload": slot, "features": {"doubt": doubt}})
    return [{"source": "book"}, *offered] if all(confidence.values()) else offered


def take_booking(nextact: Client, rng: random.Random) -> float:
    confidence = dict.fromkeys(SLOTS, 0.0)
    right = dict.fromkeys(SLOTS, False)
    dialogue, total = nextact.dialogue(), 0.0
    while True:
        state = {"weakest": min(confidence.values()), **confidence}
        decision = dialogue.select(actions(confidence), features=state)
        slot, done = decision.chosen.get("payload", ""), decision.source == "book"
        if decision.source == "ask":
            confidence[slot] = round(rng.uniform(0.4, 0.99), 2)
            right[slot] = rng.random() < confidence[slot]
        elif decision.source == "confirm":
            confidence[slot] = float(right[slot])
        reward = (20 if all(right.values()) else -20) if done else -1
        dialogue.feedback(reward=reward, end=done)
        total += reward
        if done:
            return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dialogues", type=int, default=300)
    dialogues = parser.parse_args().dialogues
    rng = random.Random(0)
    with Client() as nextact:
        for start in range(0, dialogues, 50):
            totals = [take_booking(nextact, rng) for _ in range(min(50, dialogues - start))]
            print(
                f"dialogues {start + 1} to {start + len(totals)}: mean reward {fmean(totals):.1f}"
            )


if __name__ == "__main__":
    main()
