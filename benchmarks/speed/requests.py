"""Select requests of real text, in which no message or candidate ever comes twice."""

import json
import random
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

SET = "dstc11-hotel"


class Texts:
    """Joins the first half of one real utterance to the second half of another."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.random = random.Random(seed)
        lines = (folder / SET / "data.jsonl").read_text(encoding="utf-8").splitlines()
        messages = [message for line in lines for message in json.loads(line)["messages"]]
        said = {message["content"] for message in messages if message.get("content")}
        offered = {each["text"] for message in messages for each in message.get("candidates", ())}
        self._said, self._offered = ([t.split() for t in sorted(s)] for s in (said, offered))
        self._used: set[int] = set()

    def message(self, number: int) -> dict[str, str]:
        """Messages are numbered backwards: 0 is the user's last."""
        role = "assistant" if number % 2 else "user"
        return {"role": role, "content": self._fresh(self._said)}

    def candidate(self) -> str:
        return self._fresh(self._offered)

    def request(self, messages: int = 4, candidates: int = 8) -> dict[str, Any]:
        return {
            "dialogue_id": f"{self.random.getrandbits(64):016x}",
            "messages": [self.message(number) for number in reversed(range(messages))],
            "candidates": [self.candidate() for _ in range(candidates)],
        }

    def bodies(self) -> Iterator[bytes]:
        return (json.dumps(self.request()).encode() for _ in count())

    def _fresh(self, pool: list[list[str]]) -> str:
        while True:
            left, right = self.random.choices(pool, k=2)
            text = " ".join(left[: (len(left) + 1) // 2] + right[len(right) // 2 :])
            if hash(text) not in self._used:
                self._used.add(hash(text))
                return text
