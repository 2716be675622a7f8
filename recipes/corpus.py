"""The openly licensed data sets, in the forms that the recipes train on."""

import json
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.text.words import key_of

DIALOGUE_SETS = ("ji-live-chat", "duo-wow", "dbdc3", "conture", "oasst1-val", "dstc7-nohistory")

# The bots of ji-live-chat that people rated below 2.5 on average.
_BAD_BOTS = ("-QualityControl", "-D", "-D_p", "-E", "-E_p")


class Labelled(NamedTuple):
    """A context whose candidates all have a label from 1 to 5."""

    situation: Situation
    labels: list[float]
    dialogue: str


def read_lines(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_set(folder: Path, name: str) -> list[dict[str, Any]]:
    return read_lines(folder / name / "data.jsonl")


def utterances(folder: Path) -> list[str]:
    """Every distinct text of every set."""
    texts = [row["text"] for row in read_set(folder, "topical-sentiment")]
    texts += [row["text"] for row in read_lines(folder / "clinc-smalltalk" / "train.jsonl")]
    for each in errands():
        texts += (each.history[-1].content, each.reply)
    for name in DIALOGUE_SETS:
        for dialogue in read_set(folder, name):
            for message in dialogue["messages"]:
                texts.append(message.get("content"))
                texts += [candidate["text"] for candidate in message.get("candidates", ())]
    return [text for text in dict.fromkeys(texts) if text and text.strip()]


def labelled(folder: Path, name: str) -> Iterator[Labelled]:
    """A set's labelled replies, each with the messages before it."""
    for dialogue in read_set(folder, name):
        history: list[Message] = []
        for message in dialogue["messages"]:
            offered = message.get("candidates") or [{"text": message.get("content"), **message}]
            if known := [each for each in offered if each.get("label") is not None]:
                situation = Situation.of(history, [Candidate(each["text"]) for each in known])
                yield Labelled(situation, [each["label"] for each in known], dialogue["id"])
            if message.get("content"):
                history.append(Message(message["role"], message["content"]))


def rated(folder: Path, name: str) -> Iterator[Labelled]:
    """A set's replies, each labelled with the rating of its whole dialogue."""
    for dialogue in read_set(folder, name):
        messages = [Message(each["role"], each["content"]) for each in dialogue["messages"]]
        for index, message in enumerate(messages):
            if message.role == "assistant" and dialogue.get("rating"):
                situation = Situation.of(messages[:index], [Candidate(message.content)])
                yield Labelled(situation, [dialogue["rating"]], dialogue["id"])


class Exchange(NamedTuple):
    """A message that a person or a sound bot wrote, after the ones before it."""

    history: Sequence[Message]
    reply: str
    dialogue: str


def exchanges(folder: Path) -> Iterator[Exchange]:
    """Every turn of the unlabelled dialogues, with its speaker cast as the assistant."""
    yield from errands()
    lines = [row["text"] for row in read_set(folder, "topical-sentiment")]
    # The file does not mark where its conversations, of about 22 messages, begin.
    for start in range(0, len(lines), 22):
        yield from _turns(lines[start : start + 22], lambda _: True, f"topical-{start}")
    for dialogue in read_set(folder, "ji-live-chat") + read_set(folder, "duo-wow"):
        messages, sound = dialogue["messages"], not dialogue["id"].endswith(_BAD_BOTS)
        kept = [sound or message["role"] == "user" for message in messages]
        yield from _turns([each["content"] for each in messages], kept.__getitem__, dialogue["id"])


def errands() -> Iterator[Exchange]:
    """Model-written exchanges with an assistant. Half follow a reply about something else."""
    lines = Path(__file__).with_name("errands.txt").read_text(encoding="utf-8").splitlines()
    groups = [line.removeprefix("> ").split(" | ") for line in lines if not line.startswith("#")]
    chance = random.Random(0)
    for index, (messages, replies) in enumerate(zip(groups[::2], groups[1::2], strict=True)):
        for message, reply in product(messages, replies):
            earlier = Message("assistant", chance.choice(chance.choice(groups[1::2])))
            history = [earlier, Message("user", message)]
            for shown in (history, history[1:]):
                yield Exchange(shown, reply, f"errand-{index}")


def is_held_out(dialogue: str) -> bool:
    """The encoder's parts never see these, so the starter learns how far to trust them."""
    return key_of(dialogue) % 8 == 0


def _turns(texts: Sequence[str], kept: Callable[[int], bool], dialogue: str) -> Iterator[Exchange]:
    for index in filter(kept, range(1, len(texts))):
        history = [
            Message("user" if (index - earlier) % 2 else "assistant", texts[earlier])
            for earlier in range(max(index - 8, 0), index)
        ]
        yield Exchange(history, texts[index], dialogue)
