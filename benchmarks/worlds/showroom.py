"""Rare rewards, chance transitions and long dialogues: selling a bicycle in up to 40 turns.

A visitor warms through four stages, each moved on by one kind of reply and only by chance. What
they say hints at the stage two times in three. The only reward is a sale, and there are no
ratings. Pushing too early sets the visitor back, or drives them away.
"""

from collections.abc import Sequence
from typing import ClassVar

from nextact_service.demo.world import Reaction, World

_STEPS = ("ask needs", "show", "compare", "reassure", "offer")
_ADVANCE = 0.45
_MOST_TURNS = 40
_STAGES = (
    ("Just looking around.", "I'm only browsing today.", "Not sure I need anything."),
    ("I'd ride it to work.", "I need something for hills.", "Mostly weekend trips, I suppose."),
    ("A couple of those look good.", "I like the green one and the grey.", "Two caught my eye."),
    ("What if it breaks?", "That's a lot to spend, though.", "I'm worried I'll regret it."),
    ("I think this is the one.", "I can see myself on it.", "You've convinced me."),
)
_VAGUE = ("Hmm.", "I see.", "Right.", "Okay.", "Go on.")


class Showroom(World):
    replies: ClassVar = {
        "ask needs": ("Where would you ride?", "What do you need it for?", "How far do you go?"),
        "show": ("Here are three models.", "Take a look at this range.", "These would suit you."),
        "compare": ("This one is lighter.", "Here they are side by side.", "The gears differ."),
        "reassure": ("It has a long warranty.", "Returns are free.", "We service it for you."),
        "offer": ("Shall I ring it up?", "Ready to order?", "Can I reserve it for you?"),
        "chat": ("Lovely weather for cycling!", "I ride every day myself.", "What a nice jacket!"),
        "joke": ("It can't stand up: it's two tired!", "No horse feed needed!", "Wheely good!"),
        "hurry": ("Only one left!", "The price goes up tonight.", "Others are asking about it."),
    }

    def begin(self) -> str:
        self.stage = 0
        return self.rng.choice(_STAGES[0])

    def offer(self) -> list[str]:
        return ["chat", *self.rng.sample([m for m in self.replies if m != "chat"], 5)]

    def react(self, move: str) -> Reaction:
        label = 4.4 if move in ("chat", "joke") else 2.5
        before = self.stage
        if move == _STEPS[self.stage]:
            self.stage += self.rng.random() < _ADVANCE
        elif move in ("offer", "hurry"):
            if self.rng.random() < 0.05:
                return Reaction(None, label)
            self.stage -= self.stage > 0 and self.rng.random() < 0.15
        if self.stage == len(_STEPS):
            return Reaction(None, label, reward=1.0)
        if self.turn >= _MOST_TURNS:
            return Reaction(None, label)
        # A change of stage is always voiced, so the stage can be known from the history.
        vague = self.stage == before and self.rng.random() < 1 / 3
        return Reaction(self.rng.choice(_VAGUE if vague else _STAGES[self.stage]), label)

    def prefer(self) -> Sequence[str]:
        return _STEPS[self.stage], "chat"
