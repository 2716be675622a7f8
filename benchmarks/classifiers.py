"""Macro-F1 of the dialogue act and sentiment classifiers, on data unlike what they learned from."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.intervals import Estimate
from nextact_models.text.encoder import static_encoder
from nextact_models.text.speech import ACTS, SENTIMENTS, Speech, describe

# The two sets of acts, each reduced to the classes that they have in common.
_THEIRS = {
    "Accept": "accept",
    "yAnswer": "accept",
    "Reject": "reject",
    "nAnswer": "reject",
    "whQuestion": "question",
    "ynQuestion": "question",
    "Greet": "greeting",
    "Bye": "goodbye",
    "Statement": "statement",
    "Emphasis": "statement",
    "Continuer": "statement",
    "Clarify": "statement",
    "Emotion": "other",
    "Other": "other",
}
_OURS = {
    "generic_question": "question",
    "personal_question": "question",
    "request": "statement",
    "politics": "statement",
}


def _classify(path: Path, field: str) -> tuple[Speech, list[str]]:
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    encoded = static_encoder().encode([row["text"] for row in rows])
    return describe(encoded, np.arange(len(rows))), [row[field] for row in rows]


def _macro_f1(truth: Sequence[str], guesses: Sequence[str]) -> Estimate:
    """With a bootstrap interval."""
    true, guessed = np.unique([truth, guesses], return_inverse=True)[1].reshape(2, -1)
    draws = np.random.default_rng(0).integers(len(true), size=(200, len(true)))
    scores = [f1_score(true[rows], guessed[rows], average="macro") for rows in draws]
    return Estimate(f1_score(true, guessed, average="macro"), 1.96 * float(np.std(scores)))


def _show(name: str, truth: Sequence[str], guesses: Sequence[str]) -> None:
    majority = [max(set(truth), key=truth.count)] * len(truth)
    ours, theirs = _macro_f1(truth, guesses), _macro_f1(truth, majority)
    print(f"{name:20} nextact {ours:.2f}   majority class {theirs:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds measure/")
    folder = parser.parse_args().data / "measure"
    speech, acts = _classify(folder / "nps-chat" / "data.jsonl", "act")
    guesses = [_OURS.get(ACTS[act], ACTS[act]) for act in speech.acts]
    _show("acts, nps-chat", [_THEIRS[act] for act in acts], guesses)
    speech, sentiments = _classify(folder / "meld" / "dev.jsonl", "sentiment")
    _show("sentiment, meld", sentiments, [SENTIMENTS[each] for each in speech.sentiments])


if __name__ == "__main__":
    main()
