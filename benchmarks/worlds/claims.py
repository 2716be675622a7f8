"""A price on every turn, a quick small win, and a member's tier: filing an insurance claim.

The kind of loss, told only in the first message, decides which two of three documents are needed.
A claimant who cannot find one must be helped. A complete claim goes to the fast track for gold
members and to the office for the others. Goodwill money ends the dialogue at once for a small
reward, and gets the best labels.
"""

from collections.abc import Sequence
from typing import ClassVar

from nextact_models.dialogue.situation import Candidate, Features
from nextact_service.demo.world import Reaction, World

_MOST_TURNS = 14
_TURN, _GOODWILL, _SETTLED, _MISROUTED, _REJECTED = -1.0, 4.0, 30.0, 12.0, -5.0
_MISLAID, _WALKS_OUT = 0.25, 0.1
_NEEDS = {
    "theft": ("report", "receipt"),
    "leak": ("photo", "receipt"),
    "crash": ("photo", "report"),
}
_LOSSES = {
    "theft": ("My laptop was stolen.", "Someone broke in last night.", "A thief took my bag."),
    "leak": ("A pipe burst upstairs.", "Water ruined my sofa.", "The roof leaked on my desk."),
    "crash": ("A van hit my car.", "I had a collision today.", "Somebody reversed into me."),
}
_GREETINGS = ("", "Hello. ", "Hi there. ", "Good morning. ")
_SENT = ("Here it is.", "Attached.", "I've uploaded that.", "Sent, I think.")
_LOST = ("I can't find it.", "No idea where that went.", "I don't seem to have it.")
_NEEDLESS = ("Why would you need that?", "That makes no sense here.", "Is that really necessary?")
_WAITING = ("And now?", "All right.", "So what happens next?")


class Claims(World):
    replies: ClassVar = {
        "photo": ("Could you send a picture of the damage?", "Please upload a photo."),
        "receipt": ("Do you have proof of purchase?", "Please upload the receipt."),
        "report": ("What did the police give you?", "Please upload the police report."),
        "help": ("I can request a copy for you.", "Let's look it up in our records."),
        "office": ("I'm passing this to our claims office.", "The office will now assess it."),
        "fast": ("I'm putting this on the fast track.", "This goes to the priority desk."),
        "goodwill": ("I can pay you a little right now.", "Have a small payment, no forms."),
        "sympathy": ("That sounds so stressful.", "I'm really sorry this happened."),
    }

    def begin(self) -> str:
        loss = self.rng.choice(list(_NEEDS))
        self.missing, self.mislaid = list(_NEEDS[loss]), ""
        self.tier = self.rng.choice(("basic", "silver", "gold"))
        return self.rng.choice(_GREETINGS) + self.rng.choice(_LOSSES[loss])

    def features(self) -> Features:
        return {"tier": self.tier}

    def offer(self) -> list[str]:
        return ["sympathy", *self.rng.sample([m for m in self.replies if m != "sympathy"], 6)]

    def word(self, move: str) -> Candidate:
        source = "chat" if move in ("goodwill", "sympathy") else "forms"
        return Candidate(text=self.rng.choice(self.replies[move]), source=source)

    def react(self, move: str) -> Reaction:
        label = 4.5 if move in ("goodwill", "sympathy") else 2.7
        if move == "goodwill":
            return Reaction(None, label, reward=_GOODWILL)
        if move in ("office", "fast"):
            complete = _SETTLED if move == self._route() else _MISROUTED
            return Reaction(None, label, reward=_REJECTED if self.missing else complete)
        says = self._answer(move)
        leaves = says is _NEEDLESS and self.rng.random() < _WALKS_OUT
        over = leaves or self.turn >= _MOST_TURNS
        return Reaction(None if over else self.rng.choice(says), label, reward=_TURN)

    def prefer(self) -> Sequence[str]:
        findable = [each for each in self.missing if each != self.mislaid]
        steps = ["help"] * bool(self.mislaid) + findable if self.missing else [self._route()]
        return [*steps, "sympathy"]

    def _route(self) -> str:
        return "fast" if self.tier == "gold" else "office"

    def _answer(self, move: str) -> Sequence[str]:
        if move == "help" and self.mislaid:
            self.missing.remove(self.mislaid)
            self.mislaid = ""
            return _SENT
        if move in ("help", "sympathy"):
            return _WAITING
        if move not in self.missing:
            return _NEEDLESS
        if move == self.mislaid or (not self.mislaid and self.rng.random() < _MISLAID):
            self.mislaid = move
            return _LOST
        self.missing.remove(move)
        return _SENT
