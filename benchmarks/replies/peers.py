"""What a team would use instead: a stock cross-encoder on day one, and later Vowpal Wabbit."""

import random
import re
from collections.abc import Sequence
from functools import cache
from itertools import product
from statistics import fmean
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from vowpalwabbit import Workspace

from benchmarks.replies.sets import Context

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"


def cross_encoder_scores(contexts: Sequence[Context], messages: int) -> list[list[float]]:
    """The query is the last few messages."""
    tokenizer = AutoTokenizer.from_pretrained(CROSS_ENCODER)
    model = AutoModelForSequenceClassification.from_pretrained(CROSS_ENCODER).eval()
    pairs = [
        (" ".join(message["content"] for message in context.messages[-messages:]), reply)
        for context in contexts
        for reply in context.replies
    ]
    lengths = [len(tokenizer(*pair, truncation=True)["input_ids"]) for pair in pairs]
    scores = torch.empty(len(pairs))
    # Pairs of like length run together, so that little time goes on padding.
    for part in torch.tensor(lengths).argsort().split(16):
        inputs = tokenizer(
            [pairs[index] for index in part], padding=True, truncation=True, return_tensors="pt"
        )
        with torch.no_grad():
            scores[part] = model(**inputs).logits[:, 0]
    return [each.tolist() for each in scores.split([len(each.replies) for each in contexts])]


class Wabbit(NamedTuple):
    """Vowpal Wabbit's regression on the words of the reply and of the user's last message."""

    options: str
    length: bool
    passes: int
    centred: bool
    """Whether it is taught each label less the mean of its context, as nextact in effect is."""

    def scores(self, taught: Sequence[Context], asked: Sequence[Context]) -> list[list[float]]:
        examples = [
            f"{label - (fmean(context.labels) if self.centred else 3)} "
            + self._features(context, reply)
            for context in taught
            for reply, label in zip(context.replies, context.labels, strict=True)
        ]
        chance = random.Random(0)
        with NamedTemporaryFile("w", encoding="utf-8") as file:
            for _ in range(self.passes):
                print("\n".join(chance.sample(examples, len(examples))), file=file, flush=True)
            # Given a file, it learns from it at once, and far sooner than from a call a line.
            workspace = Workspace(f"--quiet -b 20 {self.options}", data=file.name)
        scores = [
            [workspace.predict(self._features(context, reply)) for reply in context.replies]
            for context in asked
        ]
        workspace.finish()
        return scores

    def _features(self, context: Context, reply: str) -> str:
        words = _words(reply)
        length = f" |l length:{len(words) / 10}" if self.length else ""
        said = _words(context.messages[-1]["content"])
        return f"|u {' '.join(said)} |r {' '.join(words)}{length}"


WABBITS = [
    Wabbit(f"{crosses}-l {rate}", *rest)
    for crosses, rate, *rest in product(
        ("", "-q ur ", "--ngram r2 "), (0.03, 0.1, 0.5), (False, True), (1, 4), (False, True)
    )
]


@cache
def _words(text: str) -> list[str]:
    return re.sub("[|:]", " ", text).split()
