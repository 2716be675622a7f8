"""Routing: nextact learns which questions are worth the costly model.

The candidates are routes, with no text yet. The questions are sums, so that an answer can be
checked: a right one earns 1, less the model's cost. Set OPENAI_BASE_URL and OPENAI_API_KEY.
"""

import argparse
import asyncio
import random
import re
from collections import Counter

from openai import AsyncOpenAI

from nextact_client import AsyncClient, Candidate


def question(rng: random.Random, kind: str) -> tuple[str, int]:
    if kind == "easy":
        a, b = rng.randint(1, 9), rng.randint(1, 9)
        return f"What is {a} plus {b}? Answer in digits.", a + b
    a, b = rng.randint(101, 999), rng.randint(101, 999)
    return f"Multiply {a} by {b}. Answer in digits.", a * b


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cheap_model")
    parser.add_argument("costly_model")
    parser.add_argument("--questions", type=int, default=200)
    arguments = parser.parse_args()
    # Costs are in the units of reward: the costly model must be right 30 points more often.
    routes: list[Candidate] = [
        {"source": arguments.cheap_model, "cost": 0.0},
        {"source": arguments.costly_model, "cost": 0.3},
    ]
    rng = random.Random(0)
    routed: Counter[tuple[str, str]] = Counter()
    async with AsyncOpenAI() as llm, AsyncClient() as nextact:
        for number in range(arguments.questions):
            kind = rng.choice(["easy", "hard"])
            text, truth = question(rng, kind)
            dialogue = nextact.dialogue()
            dialogue.user(text)
            model = str((await dialogue.select(routes)).source)
            reply = await llm.chat.completions.create(model=model, messages=dialogue.messages)
            words = reply.choices[0].message.content or ""
            right = str(truth) in re.findall(r"\d+", words.replace(",", ""))
            await dialogue.feedback(text=words, reward=float(right), end=True)
            if number >= arguments.questions // 2:
                routed[kind, model] += 1
    print("In the second half:")
    for (kind, model), count in sorted(routed.items()):
        print(f"  {count} {kind} questions went to {model}")


if __name__ == "__main__":
    asyncio.run(main())
