"""Counts the words, bigrams and trigrams of people's writing, for the fluency features."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from nextact_models.dialogue.situation import Candidate, Situation
from nextact_models.text.encoder import FILES, static_encoder
from nextact_models.text.fluency import SLOTS, STEPS, counters
from nextact_models.text.reading import Reading
from recipes.corpus import exchanges, is_held_out, read_lines, read_set


def build(folder: Path) -> None:
    """No labelled reply is counted, or the starter would trust the counts too much."""
    texts = [each.reply for each in exchanges(folder) if not is_held_out(each.dialogue)]
    texts += [row["text"] for row in read_lines(folder / "clinc-smalltalk" / "train.jsonl")]
    texts += [
        message["content"]
        for name in ("dbdc3", "conture", "oasst1-val", "dstc7-nohistory")
        for dialogue in read_set(folder, name)
        for message in dialogue["messages"]
        if message["role"] == "user"
    ]
    candidates = [Candidate(text) for text in dict.fromkeys(texts)]
    reading = Reading([Situation([], candidates)], static_encoder())
    counts = np.bincount(counters(reading.encoded, reading.layout).ravel(), minlength=SLOTS)
    stored = np.round(STEPS * np.log1p(counts)).astype(np.uint8)
    save_file({"counts": stored}, FILES / "ngrams.safetensors")
