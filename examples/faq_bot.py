"""An FAQ bot adopts nextact safely: first in shadow mode, then in an A/B test against itself.

The bot ranks answers by shared words, which often misleads it. Its users are simulated here: they
rate the dialogue 5 if the answer was the one they needed, and 1 if not.
"""

import argparse
import random
import time

from nextact_client import Candidate, Client

ANSWERS = {
    "delivery": "Your order should arrive in three days. The tracking link is in your email.",
    "refund": "Send the parcel back within 30 days, and you get a refund.",
    "password": "Choose 'Forgot password' on the login page.",
    "invoice": "You can download an invoice under My Account.",
}
QUESTIONS = {
    "delivery": ["when will the parcel get here", "where is my package", "has it shipped yet"],
    "refund": ["my order should be cancelled", "i want my money back", "this is broken"],
    "password": ["i forgot my password", "locked out of my account", "my email is not accepted"],
    "invoice": ["i need the receipt", "send a bill to my office", "proof of payment in email"],
}


def retrieve(question: str) -> list[Candidate]:
    """The bot's own choice comes first, so the built-in policy `first` is the bot as it was."""
    words = set(question.split())
    ranked = sorted(ANSWERS, key=lambda topic: -len(words & set(ANSWERS[topic].lower().split())))
    return [{"text": ANSWERS[topic], "source": topic} for topic in ranked]


def serve(nextact: Client, rng: random.Random, *, shadow: bool) -> None:
    need = rng.choice(list(QUESTIONS))
    question = rng.choice(QUESTIONS[need])
    dialogue = nextact.dialogue()
    dialogue.user(question)
    dialogue.select(retrieve(question), sent=0 if shadow else None)
    helped = dialogue.messages[-1]["content"] == ANSWERS[need]
    dialogue.feedback(rating=5 if helped else 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shadow", type=int, default=100, help="dialogues in shadow mode")
    parser.add_argument("--test", type=int, default=2000, help="most dialogues in the A/B test")
    arguments = parser.parse_args()
    rng = random.Random(0)
    with Client() as nextact:
        for _ in range(arguments.shadow):
            serve(nextact, rng, shadow=True)
        print(f"Shadow mode: nextact watched {arguments.shadow} dialogues and changed none.")

        name = f"faq-{time.time_ns()}"
        arms = [{"policy": "first", "weight": 1}, {"policy": "default", "weight": 1}]
        nextact.request("POST", "/v1/experiments", {"name": name, "unit": "dialogue", "arms": arms})
        path = f"/v1/experiments/{name}"
        for number in range(1, arguments.test + 1):
            serve(nextact, rng, shadow=False)
            # The intervals hold however often they are looked at.
            if number % 50 == 0 and nextact.request("GET", path)["winner"]:
                break
        result = nextact.request("GET", path)
        print(f"A/B test: {result['summary']}")
        nextact.request("PATCH", path, {"status": "stopped", "serve": result["winner"]})


if __name__ == "__main__":
    main()
