"""From two snapshots of a dialogue to the turns that have something new to teach."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

from nextact_models.dialogue.history import Change, Dialogue, Turn

_RUT_TURNS = 10


class Outcome(NamedTuple):
    """All that is known of what one sent reply led to."""

    turn: Turn
    sent: int
    successor: Turn | None
    terminal: bool
    rating: float | None

    @property
    def key(self) -> int:
        return key_of_reply(self.turn, self.sent)

    @property
    def feedback(self) -> tuple[int, float | None, float, float | None]:
        return self.sent, self.turn.reward, self.turn.cost, self.rating

    @property
    def is_complete(self) -> bool:
        """Otherwise the turn still waits for its future, or a gap has cut it off."""
        return self.terminal or self.successor is not None

    @property
    def cost_is_as_offered(self) -> bool:
        return self.turn.cost == (self.turn.situation.candidates[self.sent].cost or 0.0)


def key_of_reply(turn: Turn, index: int) -> int:
    name = f"{index} {turn.decision_id}".encode(errors="replace")
    return int.from_bytes(blake2b(name, digest_size=8).digest())


def changed_turns(change: Change) -> list[int]:
    """The turns that may differ, last first: a value then travels back in a single pass."""
    before, after = change.before.turns, change.after.turns
    pairs = enumerate(zip(before, after, strict=False))
    changed = [index for index, (old, new) in pairs if old is not new and old != new]
    # Being the last turn, and so terminal or rated, is not written on the turn itself.
    rest = range(max(min(len(before), len(after)) - 1, 0), len(after))
    return sorted({*changed, *rest}, reverse=True)


def changed_labels(change: Change, index: int) -> Iterator[tuple[int, float | None]]:
    """A label becomes None when it turns out that another candidate was sent, and earned it."""
    before = change.before.turns
    known = before[index].labels if index < len(before) else {}
    labels = change.after.turns[index].labels
    for candidate in {**known, **labels}:
        if known.get(candidate) != labels.get(candidate):
            yield candidate, labels.get(candidate)


def repeats_itself(dialogue: Dialogue) -> bool:
    """Whether half of its last ten replies or more were, word for word, among the others."""
    recent = dialogue.turns[-_RUT_TURNS:]
    sent = [turn.situation.candidates[turn.sent].text for turn in recent if turn.sent is not None]
    texts = list(filter(None, sent))
    return len(texts) - len(set(texts)) >= _RUT_TURNS / 2


def outcome_of(dialogue: Dialogue, index: int) -> Outcome | None:
    """None if there is no such turn, or if it sent nothing."""
    if index >= len(dialogue.turns):
        return None
    turn = dialogue.turns[index]
    if turn.sent is None:
        return None
    if turn.replaced:
        return Outcome(turn, turn.sent, None, False, None)
    if dialogue.is_terminal(index):
        return Outcome(turn, turn.sent, None, True, dialogue.rating)
    successor = None if turn.successor is None else dialogue.turns[turn.successor]
    return Outcome(turn, turn.sent, successor, False, None)
