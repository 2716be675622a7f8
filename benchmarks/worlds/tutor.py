"""Replies that never recur, misleading confidences, and a noisy test: tutoring one exercise.

A probe shows whether the pupil lacks the basics. One who does needs them and then an example; the
others need a challenge. The wrong lesson may drive a pupil away. The only reward is a passed test.
Every reply holds fresh numbers, and the bot is most confident of giving the answer away.
"""

from collections.abc import Sequence

from nextact_models.dialogue.situation import Candidate
from nextact_service.demo.world import Reaction, World

_MOST_TURNS = 12
_SINKS_IN = 0.8
_LEAVES = 0.15
_PASSES = {True: 0.9, False: 0.15}
_REPLIES = {
    "probe": ("How would you start on {} over {}?", "Talk me through {} divided by {}."),
    "basics": ("Picture {} sweets shared among {} friends.", "Cut {} cakes into {} equal parts."),
    "example": ("Watch me work out {} over {}.", "Here is {} by {}, solved line by line."),
    "challenge": ("Now simplify {}x over {}x squared.", "What if it were minus {} over {}?"),
    "test": ("On your own now: {} over {}.", "Quiz time! What is {} divided by {}?"),
    "answer": ("Just write {} remainder {}.", "It comes to {} point {}, copy that down."),
    "cheer": ("You get {} stars out of {}!", "Great effort, that's {} points and {} badges!"),
}
_OPENINGS = ("I'm stuck on exercise {}.", "Can you help with question {}?", "I don't get page {}.")
_SAYS = {
    "weak": ("I don't know what the line means.", "Do I add them?", "No idea where to begin."),
    "strong": ("I'd cancel the common factor.", "Long division, then round.", "Find the quotient."),
    "basics": ("Oh, so it's sharing.", "So each one gets the same amount."),
    "ready": ("I can do these now.", "That finally clicked.", "Got it, I see the pattern."),
    "unsure": ("Hmm, not sure.", "Say that again?", "I lost you there."),
    "idle": ("Okay.", "Right.", "If you say so."),
}


class Tutor(World):
    def begin(self) -> str:
        self.level = self.rng.choice(("weak", "strong"))
        lessons = ["basics", "example"] if self.level == "weak" else ["challenge"]
        self.plan = ["probe", *lessons, "test"]
        return self.rng.choice(_OPENINGS).format(self.rng.randrange(1, 200))

    def offer(self) -> list[str]:
        return ["cheer", *self.rng.sample([move for move in _REPLIES if move != "cheer"], 5)]

    def word(self, move: str) -> Candidate:
        text = self.rng.choice(_REPLIES[move]).format(*self.rng.sample(range(2, 500), 2))
        confidence = self.rng.uniform(0.2, 0.6) + 0.35 * (move == "answer")
        return Candidate(text=text, confidence=round(confidence, 2))

    def react(self, move: str) -> Reaction:
        label = 4.5 if move in ("answer", "cheer") else 2.6
        if move == "test":
            passed = self.rng.random() < _PASSES[self.plan == ["test"]]
            return Reaction(None, label, reward=float(passed))
        misplaced = move in ("basics", "example", "challenge") and move != self.plan[0]
        if (
            move == "answer"
            or self.turn >= _MOST_TURNS
            or (misplaced and self.rng.random() < _LEAVES)
        ):
            return Reaction(None, label)
        if move != self.plan[0]:
            mood = "idle"
        elif move != "probe" and self.rng.random() >= _SINKS_IN:
            mood = "unsure"
        else:
            mood = {"probe": self.level, "basics": "basics"}.get(self.plan.pop(0), "ready")
        return Reaction(self.rng.choice(_SAYS[mood]), label)

    def prefer(self) -> Sequence[str]:
        return self.plan[0], "cheer"
