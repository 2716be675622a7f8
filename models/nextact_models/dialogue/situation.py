"""What a policy is shown, and what it answers."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

Features = Mapping[str, bool | int | float | str]

WINDOW = 32
"""How many of the latest messages a policy is shown."""


class Message(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One chat message, reduced to its text. `source` names the tool that it calls, if any."""

    role: str
    content: str
    source: str | None = None


class Candidate(Struct, frozen=True, omit_defaults=True, gc=False):
    """A reply that the bot could send. With a `source` and no `text`, it is a route."""

    text: str | None = None
    source: str | None = None
    confidence: float | None = None
    cost: float | None = None
    features: Features | None = None
    exclude: bool = False
    explore: bool = True
    payload: str | None = None
    """The caller's own JSON, as text. It is kept and returned, never read."""

    @property
    def eligible(self) -> bool:
        """Whether a policy may choose it: it is neither excluded nor blank."""
        return not self.exclude and bool(self.source or (self.text and not self.text.isspace()))


class Situation(Struct, frozen=True, gc=False):
    """Everything that a choice may depend on. Serving and training build it alike."""

    messages: Sequence[Message]
    """The last `WINDOW` messages at most, oldest first."""
    candidates: Sequence[Candidate]
    features: Features | None = None
    earlier: int = 0
    """How many messages came before the window."""

    @classmethod
    def of(
        cls,
        history: Sequence[Message],
        candidates: Sequence[Candidate],
        features: Features | None = None,
    ) -> Situation:
        return cls(history[-WINDOW:], candidates, features, max(len(history) - WINDOW, 0))


class Choice(Struct, frozen=True, array_like=True, gc=False):
    """A policy's view of one situation, in the order of its candidates."""

    values: list[float]
    uncertainties: list[float]
    probabilities: list[float]
    """Exactly how often each candidate is to be sent. They add up to 1."""
    abstract_state: str | None = None
