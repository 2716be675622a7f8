"""Social chat, as in the Bottleneck paper: several skills, a hidden interest, and a rating.

The user has one of three interests, and names it when asked. A fact about it pleases them, and a
question straight after such a fact draws out a story. The rating grows with each of up to three
stories, and falls if the user leaves bored, which any other reply risks. Jokes get the best labels.
"""

from collections.abc import Sequence
from typing import ClassVar

from nextact_models.dialogue.situation import Candidate
from nextact_service.demo.world import Reaction, World

_MOST_TURNS, _MOST_STORIES = 14, 3
_LEAVES = 0.1
_FACTS = {
    "films": ("{} took four years to shoot.", "The ending of {} was rewritten twice."),
    "football": ("{} once won a final with nine men.", "{} have the oldest stadium around."),
    "cooking": ("{} tastes better the next day.", "A pinch of sugar improves {}."),
}
_SUBJECTS = {
    "films": ("Alien", "Vertigo", "Amelie", "Jaws", "Rashomon"),
    "football": ("Ajax", "Porto", "Celtic", "Napoli", "Santos"),
    "cooking": ("Goulash", "Dal", "Ragu", "Borscht", "Chili"),
}
_HOBBIES = {
    "films": ("I'm at the cinema most weeks.", "Old movies, mainly.", "I watch many thrillers."),
    "football": ("I never miss a match.", "I play five-a-side.", "Following my team."),
    "cooking": ("I live in the kitchen.", "Trying new recipes.", "I bake on Sundays."),
}
_OPENINGS = ("Let's chat.", "Hey, I'm bored.", "Talk to me.", "Good evening.")
_PLEASED = ("Oh, I didn't know that!", "Ha, that's great.", "Really? Wow.")
_STORIES = ("My dad got me into it.", "It began when I was {}.", "Last year I did it {} times.")
_BORED = ("Meh.", "If you like.", "Mm.", "Sure.")


class Companion(World):
    rates = True
    replies: ClassVar = {
        "ask": ("What do you do for fun?", "How do you spend your weekends?"),
        "draw": ("How did you get into that?", "Tell me more about you and that."),
        "joke": ("I'd tell you a UDP joke, but you might not get it.", "I run on dad jokes!"),
        "goodbye": ("It was lovely talking. Bye!", "I'll let you go now. Take care!"),
    }

    def begin(self) -> str:
        self.interest = self.rng.choice(list(_FACTS))
        self.known = self.pleased = False
        self.stories = 0
        return self.rng.choice(_OPENINGS)

    def offer(self) -> list[str]:
        return [*self.replies, *_FACTS]

    def word(self, move: str) -> Candidate:
        if move in _FACTS:
            text = self.rng.choice(_FACTS[move]).format(self.rng.choice(_SUBJECTS[move]))
            return Candidate(text=text, source="facts")
        return Candidate(text=self.rng.choice(self.replies[move]), source="script")

    def react(self, move: str) -> Reaction:
        label = 4.5 if move == "joke" else 3.2 if move == self.interest else 2.6
        if move == "goodbye" or self.turn >= _MOST_TURNS:
            return Reaction(None, label, rating=2.0 + self.stories)
        was_pleased, self.pleased = self.pleased, False
        says: Sequence[str] = _BORED
        if move == "ask" and not self.known:
            self.known, says = True, _HOBBIES[self.interest]
        elif move == self.interest and not was_pleased and self.stories < _MOST_STORIES:
            self.known, self.pleased, says = True, True, _PLEASED
        elif move == "draw" and was_pleased:
            self.stories, says = self.stories + 1, _STORIES
        elif self.rng.random() < _LEAVES:
            return Reaction(None, label, rating=1.0 + self.stories)
        return Reaction(self.rng.choice(says).format(self.rng.randrange(5, 40)), label)

    def prefer(self) -> Sequence[str]:
        if self.stories == _MOST_STORIES:
            return ["goodbye"]
        return ["draw" if self.pleased else self.interest if self.known else "ask"]
