"""Logged dialogues with their feedback joined, as learning and evaluation read them."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from nextact_models.dialogue.situation import Situation


class PolicyRef(Struct, frozen=True, gc=False):
    name: str
    version: int | None = None


class ArmRef(Struct, frozen=True, gc=False):
    name: str
    arm: str


class Turn(Struct, frozen=True, kw_only=True, gc=False):
    """One decision, and all that is known about it so far."""

    decision_id: str
    situation: Situation
    sent: int | None
    """The candidate that the user got. None: nothing was sent, though labels may be known."""
    offered: bool = True
    """False when the log has no candidates: the situation then holds the sent reply alone."""
    probability: float | None = None
    """The chance that `sent` had, when it is known."""
    labels: Mapping[int, float] = {}
    """From 1 to 5, by candidate index."""
    reward: float | None = None
    """The sum of the rewards given. None counts as zero."""
    cost: float = 0.0
    """What the sent candidate cost: as reported afterwards, or else as offered."""
    text: str | None = None
    """The words really sent, where they are not the candidate's own."""
    successor: int | None = None
    """The index of the turn that this one led to. None at the end and before a gap."""
    replaced: bool = False
    """Regenerated or edited away: it keeps its own feedback, and leads nowhere."""
    time: float | None = None
    policy: PolicyRef | None = None
    experiment: ArmRef | None = None


class Dialogue(Struct, frozen=True, kw_only=True):
    id: str
    turns: Sequence[Turn]
    rating: float | None = None
    ended: bool = False
    """Said so, was rated or went idle. Otherwise it is still open, or its log was cut off."""
    lapsed: bool = False
    """It ended by going idle or with its import, and not because the bot said so."""
    user_id: str | None = None

    def is_terminal(self, index: int) -> bool:
        """Whether the dialogue ended on this turn. The rating belongs to that turn.

        A turn that is not terminal and has no successor is cut off: its future is unknown.
        """
        return self.ended and index == len(self.turns) - 1


class Change(Struct, frozen=True):
    """One dialogue, just before and just after one event of the log."""

    before: Dialogue
    after: Dialogue
