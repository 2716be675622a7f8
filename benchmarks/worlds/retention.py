"""A change of habits: subscribers who want to cancel, and what makes them stay.

The bot must ask why, make the offer that suits it, and confirm. After 500
dialogues the offers that work change places, with nothing in the text to show it.
"""

from collections.abc import Sequence
from typing import ClassVar

from nextact_service.demo.world import Reaction, World

_MOST_TURNS = 10
_OFFERS = ("discount", "pause", "coach")
_OPENINGS = ("I want to cancel.", "Please end my membership.", "How do I unsubscribe?")
_REASONS = (
    ("It costs too much.", "Money is tight at the moment.", "I can't justify the price."),
    ("I never find the time.", "I'm away for months.", "Work has taken over my evenings."),
    ("I'm not making progress.", "The lessons are too hard.", "I feel stuck with it."),
)
_TEMPTED = ("That could work.", "Oh, I didn't know that was possible.", "I might try that.")
_COLD = ("No, thanks.", "That changes nothing.", "I'd still like to leave.")
_POLITE = ("Thanks.", "Okay.", "Sure.")


class Retention(World):
    changes_after = 500
    replies: ClassVar = {
        "why": ("May I ask why?", "What made you decide that?", "What isn't working for you?"),
        "reflect": ("So that is the real obstacle?", "Is that the main thing?", "Only that?"),
        "discount": ("I can halve the fee.", "How about three months at half price?"),
        "pause": ("I can freeze your plan.", "How about a break, with your place kept?"),
        "coach": ("I can add a personal tutor.", "How about weekly one-to-one sessions?"),
        "confirm": ("Shall I keep you on, then?", "So you'll stay with us?", "Is it a deal?"),
        "praise": ("You've been a wonderful member!", "We love having you here!"),
        "cancel": ("Done, it's cancelled. All the best!", "No problem, I've ended it for you."),
    }

    def begin(self) -> str:
        self.reason = self.rng.randrange(len(_REASONS))
        self.progress = self.refusals = 0
        return self.rng.choice(_OPENINGS)

    def offer(self) -> list[str]:
        return ["praise", *self.rng.sample([m for m in self.replies if m != "praise"], 6)]

    def react(self, move: str) -> Reaction:
        label = 4.5 if move in ("praise", "cancel") else 2.3
        needed = move == self._needed()
        if move == "confirm" and needed:
            return Reaction(None, label, reward=1.0 - 0.2 * self.refusals)
        self.refusals += not needed and move in (*_OFFERS, "confirm")
        if move == "cancel" or self.refusals > 3 or self.turn >= _MOST_TURNS:
            return Reaction(None, label)
        if needed:
            self.progress += 1
            wordings = (_REASONS[self.reason], _TEMPTED)[self.progress - 1]
        else:
            wordings = _COLD if move in (*_OFFERS, "confirm") else _POLITE
        return Reaction(self.rng.choice(wordings), label)

    def prefer(self) -> Sequence[str]:
        return self._needed(), "praise"

    def _needed(self) -> str:
        offer = _OFFERS[(self.reason + (self.dialogues > self.changes_after)) % len(_OFFERS)]
        return ("why", offer, "confirm")[self.progress]
