"""What the log holds. A dialogue is nothing but its events, in order."""

from hashlib import blake2b
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from nextact_models.dialogue.history import ArmRef, PolicyRef
from nextact_models.dialogue.situation import Candidate, Choice, Features, Message

Span = tuple[int, int]


class Feedback(Struct, kw_only=True, omit_defaults=True, gc=False):
    label: float | None = None
    """About the candidate that was sent, whichever that turns out to be."""
    labels: dict[int, float] | None = None
    """About candidates by their index."""
    reward: float | None = None
    rating: float | None = None
    end: bool = False
    sent: int | UnsetType | None = UNSET
    text: str | None = None
    cost: float | None = None

    @property
    def is_outcome(self) -> bool:
        return self.rating is not None or bool(self.reward)

    @property
    def signals(self) -> int:
        """How many judgements it holds. Retraining is paced by their number."""
        single = (self.label, self.reward, self.rating)
        return len(single) - single.count(None) + len(self.labels or ())


class Decided(Struct, kw_only=True, omit_defaults=True, gc=False):
    """A turn: what was seen, what was offered and what was sent."""

    turn: int = 0
    messages: list[Message] = []
    """Those that the dialogue had not stored yet. They are numbered on from the earlier ones."""
    aside: int = 0
    """How many of `messages`, from the first, reword the past and so are not in the transcript."""
    context: list[Span] | None = None
    """The numbers of the messages that it saw. None: the whole transcript."""
    candidates: list[Candidate]
    offered: bool = True
    features: Features | None = None
    choice: Choice | None = None
    index: int | None = None
    """The policy's pick. In shadow mode, `sent` is the bot's own."""
    sent: int | None = None
    shadow: bool = False
    probability: float | None = None
    policy: PolicyRef | None = None
    experiment: ArmRef | None = None
    phase: int | None = None
    """Of the experiment that routed it or left it out. An imported turn has none."""
    fallback: str | None = None
    replaces: str | None = None
    request: str | None = None
    """A digest of the request, to tell a retry from a reused id."""
    feedback: Feedback | None = None
    """What was known from the start: an import's labels, or that there is no second turn."""


class Said(Struct, gc=False):
    """Imported messages that no decision follows. With none, it only names the entry's user."""

    messages: list[Message]


class Ended(Struct, gc=False):
    """The dialogue went idle, or was imported whole."""


class Erased(Struct, gc=False):
    """A dialogue's events were deleted. The entry's `dialogue_id` is `tombstone` of its key."""


Event = Decided | Feedback | Said | Ended | Erased
Kind = Literal["turn", "feedback", "messages", "end", "erasure"]

KINDS: dict[type[Event], Kind] = {
    Decided: "turn",
    Feedback: "feedback",
    Said: "messages",
    Ended: "end",
    Erased: "erasure",
}
_DECODERS: dict[str, msgspec.json.Decoder[Any]] = {
    kind: msgspec.json.Decoder(event) for event, kind in KINDS.items()
}
_encode = msgspec.json.Encoder().encode


class Entry(Struct, gc=False):
    """An event in its place. `position` is 0 until it is appended."""

    dialogue_id: str
    decision_id: str | None
    time: float
    event: Event
    user_id: str | None = None
    position: int = 0


def encode(event: Event) -> str:
    return _encode(event).decode()


def decode(kind: str, body: str) -> Any:
    return _DECODERS[kind].decode(body)


def decision_key(decision_id: str) -> str:
    return f"t:{decision_id}"


def dialogue_key(dialogue_id: str) -> str:
    return f"d:{dialogue_id}"


def user_key(user_id: str) -> str:
    return f"u:{user_id}"


def tombstone(key: str) -> str:
    """Stands for an erased id, which may itself be personal."""
    return blake2b(key.encode(), digest_size=16).hexdigest()
