"""Misheard speech, ratings and a hand-off that costs: a telephone switchboard.

The caller names a department when asked, and the line sometimes garbles it into another. The
request's `heard` feature is low when that is likely, and asking again draws afresh. A caller must
also be verified before billing, and only then. A wrong transfer is rated badly. The operator always
copes, but costs, and is rated as middling.
"""

from collections.abc import Sequence
from typing import ClassVar

from nextact_models.dialogue.situation import Candidate, Features
from nextact_service.demo.world import Reaction, World

_MOST_TURNS = 10
_CLEAR_LINE, _CLEAR = 0.55, 0.6
_OPERATOR_COST = 0.3
_OPENINGS = ("Hello?", "Hi, is anyone there?", "Yes, hello, good morning.")
_WISHES = {
    "billing": ("It's about my invoice.", "I was charged twice.", "A question on my bill."),
    "repairs": ("My boiler is broken.", "Something is leaking.", "I need an engineer."),
    "sales": ("I'd like a quote.", "I want to sign up.", "What plans do you have?"),
}
_VERIFIED = ("The fourth of May.", "It's 12 Mill Lane.", "Ends in 4471.")
_IDLE = ("Fine.", "Uh-huh.", "I'm still here.")


class Switchboard(World):
    rates = True
    replies: ClassVar = {
        "ask": ("What are you calling about?", "Could you tell me what you need?"),
        "verify": ("First, a security question.", "Please confirm one detail on your account."),
        "thank": ("Thank you so much for calling!", "We really value your custom!"),
        "operator": ("Let me get you a person.", "One of my colleagues will take over."),
        **{each: (f"Putting you through to {each}.", f"Here is {each}.") for each in _WISHES},
    }

    def begin(self) -> str:
        self.wanted = self.rng.choice(list(_WISHES))
        self.heard, self.verified = 0.0, False
        return self.rng.choice(_OPENINGS)

    def features(self) -> Features:
        return {"heard": self.heard}

    def offer(self) -> list[str]:
        return list(self.replies)

    def word(self, move: str) -> Candidate:
        cost = _OPERATOR_COST if move == "operator" else None
        return Candidate(text=self.rng.choice(self.replies[move]), cost=cost)

    def react(self, move: str) -> Reaction:
        label = 4.4 if move in ("thank", "operator") else 2.7
        delay = 0.1 * max(self.turn - 3, 0)
        if move == "operator":
            return Reaction(None, label, rating=3.0 - delay)
        if move in _WISHES:
            right = move == self.wanted and (self.verified or move != "billing")
            return Reaction(None, label, rating=5.0 - delay if right else 1.3)
        if self.turn >= _MOST_TURNS:
            return Reaction(None, label, rating=1.0)
        if move == "ask":
            clear = self.rng.random() < _CLEAR_LINE
            self.heard = round(self.rng.uniform(*((_CLEAR, 1) if clear else (0.1, 0.5))), 2)
            named = self.wanted if clear else self.rng.choice(list(_WISHES))
            return Reaction(self.rng.choice(_WISHES[named]), label)
        self.verified |= move == "verify"
        return Reaction(self.rng.choice(_VERIFIED if move == "verify" else _IDLE), label)

    def prefer(self) -> Sequence[str]:
        if self.heard < _CLEAR:
            return ["ask" if self.turn < _MOST_TURNS - 1 else "operator"]
        return ["verify" if self.wanted == "billing" and not self.verified else self.wanted]
