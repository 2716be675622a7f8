"""Fits the dialogue act and sentiment classifiers.

CLINC's small talk has no statements, no politics and few questions about the world. Rules label
people's chat messages to supply those, and one linear model learns from both.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression

from nextact_models.text.arrays import Floats
from nextact_models.text.encoder import FILES, static_encoder
from nextact_models.text.speech import ACTS, SENTIMENTS, speech_features
from recipes.corpus import read_lines, read_set

_INTENTS = {
    "accept": "yes",
    "reject": "no cancel",
    "request": """change_accent change_ai_name change_language change_speed change_user_name
        change_volume fun_fact repeat reset_settings sync_device tell_joke whisper_mode""",
    "generic_question": "meaning_of_life user_name what_can_i_ask_you",
    "personal_question": """are_you_a_bot do_you_have_pets how_old_are_you what_are_your_hobbies
        what_is_your_name where_are_you_from who_do_you_work_for who_made_you""",
    "greeting": "greeting",
    "goodbye": "goodbye",
    "other": "maybe thank_you",
}

_ASKS = r"(?=.*\?$|(?:what|who|where|when|why|which|how|do you|did you|are you|have you|is it)\b)"
# The first rule that matches gives the act.
_RULES = {
    "politics": r""".*\b(?:trump|obama|biden|clinton|putin|politic\w*|president\w*|elections?
        |democrats?|republicans?|senat\w+|congress|government|parliament|brexit)\b""",
    "goodbye": r".{0,20}\b(?:bye|goodbye|good\ ?night|see\ (?:you|ya)|gotta\ go)\b.{0,20}$",
    "greeting": r"(?:hi+|hello+|hey+|howdy|good\ (?:morning|afternoon|evening))\b.{0,25}$",
    "request": r"(?:please|tell\ me|let's|give\ me|show\ me|help\ me|(?:can|could)\ you)\b",
    "personal_question": _ASKS.replace(" ", r"\ ") + r".*\b(?:you|your|u)\b",
    "generic_question": _ASKS.replace(" ", r"\ "),
    "accept": r"(?:yes|yeah|yep|yup|sure|ok|okay|right|true|i\ agree|me\ too|exactly)\b.{0,20}$",
    "reject": r"(?:no|nope|nah|not\ really|never|i\ disagree|wrong)\b.{0,20}$",
    "other": r"(?:lol|lmao|(?:ha)+h?|wow|oh+|hm+|ah+|um+|omg|oops|thanks?|thank\ you)\W*$",
    "statement": r"",
}

_EMOTIONS = {"Happy": "positive"} | dict.fromkeys(
    ("Sad", "Angry", "Disgusted", "Fearful"), "negative"
)


def act_by_rule(text: str) -> str:
    plain = text.strip().lower()
    return next(act for act, rule in _RULES.items() if re.match(rule, plain, re.X | re.S))


def _fit(texts: Sequence[str], classes: Sequence[int], balance: float, c: float) -> Floats:
    """Rows of weights, then one of biases. `balance` is the power of each class's rarity."""
    features = speech_features(static_encoder().encode(texts), np.arange(len(texts)))
    weights = np.bincount(classes)[classes] ** -balance
    model = LogisticRegression(C=c, max_iter=300, tol=1e-3)
    model.fit(features, classes, sample_weight=weights / weights.mean())
    return np.vstack((model.coef_.T, model.intercept_)).astype(np.float32)


def build(folder: Path) -> None:
    act_of = {intent: act for act, intents in _INTENTS.items() for intent in intents.split()}
    rows = read_lines(folder / "clinc-smalltalk" / "train.jsonl")
    examples = [(row["text"], act_of[row["act"]]) for row in rows]
    examples += [
        (message["content"], act_by_rule(message["content"]))
        for dialogue in read_set(folder, "ji-live-chat")
        for message in dialogue["messages"]
        if message["role"] == "user"
    ]
    texts, classes = [text for text, _ in examples], [ACTS.index(act) for _, act in examples]
    acts = _fit(texts, classes, balance=0.5, c=1.0)

    rows = read_set(folder, "topical-sentiment")
    classes = [SENTIMENTS.index(_EMOTIONS.get(row["sentiment"], "neutral")) for row in rows]
    sentiments = _fit([row["text"] for row in rows], classes, balance=0.8, c=0.03)

    both = np.hstack((acts, sentiments))
    save_file(
        {"weights": both[:-1].copy(), "biases": both[-1].copy()}, FILES / "speech.safetensors"
    )
