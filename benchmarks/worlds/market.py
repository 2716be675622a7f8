"""A hidden budget, a safe low price, and a pitch that must fit: haggling over a used camera.

Asking shows the buyer's budget. Showing the quality that they said they care about raises it by
one step, and showing the other does nothing. A price within the budget is accepted, and the reward
is the margin. One above it drives half of the buyers away. The lowest price always sells, and gets
the best labels.
"""

from collections.abc import Sequence
from typing import ClassVar

from nextact_models.dialogue.situation import Candidate
from nextact_service.demo.world import Reaction, World

_MOST_TURNS = 10
_COST = 150
_PRICES = (170, 210, 260, 320)
_DRIFTS_OFF, _PUT_OFF = 0.02, 0.5
_OPENINGS = {
    "picture": ("Is the camera sharp?", "I care most about image quality.", "I print large."),
    "toughness": ("Will the camera survive rain?", "I drop things a lot.", "It's for hiking."),
}
_BUDGETS = (
    ("I'm a student, so very little.", "As cheap as it gets.", "Honestly, I'm broke."),
    ("Something mid-range.", "A fair price, nothing fancy.", "I've saved up a bit."),
    ("Money isn't the main issue.", "I'll pay for a good one.", "My company is paying."),
)
_OFFERS = ("It's yours for {}.", "I could do {}.", "How does {} sound?")
_IMPRESSED = ("Oh, that is impressive.", "Better than I expected!", "Now I really want it.")
_UNMOVED = ("Hm, fine.", "Sure, whatever.", "Okay then.")
_SHOCKED = ("That's too much.", "No way.", "Too rich for me.")


class Market(World):
    replies: ClassVar = {
        "ask": ("What were you hoping to spend?", "Do you have a budget in mind?"),
        "picture": ("Look at the detail in these shots.", "See how crisp this portrait is."),
        "toughness": ("The body is sealed metal.", "It has fallen off a boat and still works."),
        "flatter": ("You clearly know your cameras!", "You have a real eye for this!"),
    }

    def begin(self) -> str:
        self.cares = self.rng.choice(list(_OPENINGS))
        self.means = self.rng.randrange(len(_BUDGETS))
        self.asked = self.impressed = False
        return self.rng.choice(_OPENINGS[self.cares])

    def offer(self) -> list[str]:
        return [*self.replies, *map(str, _PRICES)]

    def word(self, move: str) -> Candidate:
        if move.isdigit():
            return Candidate(text=self.rng.choice(_OFFERS).format(move))
        return super().word(move)

    def react(self, move: str) -> Reaction:
        label = 4.6 if move in ("flatter", str(_PRICES[0])) else 2.8
        if move.isdigit() and int(move) <= self._budget():
            return Reaction(None, label, reward=float(int(move) - _COST))
        leaving = _PUT_OFF if move.isdigit() else _DRIFTS_OFF
        if self.turn >= _MOST_TURNS or self.rng.random() < leaving:
            return Reaction(None, label)
        says = _SHOCKED if move.isdigit() else _UNMOVED
        if move == "ask":
            self.asked, says = True, _BUDGETS[self.means]
        elif move == self.cares and not self.impressed:
            self.impressed, says = True, _IMPRESSED
        return Reaction(self.rng.choice(says), label)

    def prefer(self) -> Sequence[str]:
        steps = ["ask"] * (not self.asked) + [self.cares] * (not self.impressed)
        return steps or [str(self._budget())]

    def _budget(self) -> int:
        return _PRICES[self.means + self.impressed]
