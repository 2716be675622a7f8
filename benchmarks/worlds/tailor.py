"""Word order and memory: an order whose options differ in one word.

The customer gives a colour and a size only when asked, often beside one that they do not want
("not red, blue"). The bot must pick both from replies that differ in that word alone, and then
place the order. A wrong pick passes without comment, and shows only in the rating.
"""

from collections.abc import Sequence

from nextact_models.dialogue.situation import Candidate
from nextact_service.demo.world import Reaction, World

_OPTIONS = {"colour": ("red", "blue", "green"), "size": ("small", "medium", "large")}
_MOST_TURNS = 12
_OPENINGS = ("I'd like a shirt.", "Can I order a shirt?", "I need a new shirt for a wedding.")
_WISHES = (
    "{yes}, please.",
    "I'd like {yes}.",
    "Not {no}, I want {yes}.",
    "I want {yes}, not {no}.",
)
_NOTED = ("Okay.", "Go on.", "Mm-hm.")
_REPLIES = {
    "ask": ("Which {} would you like?", "Do you have a {} in mind?"),
    "pick": ("I'll take the {} one off the shelf.", "Let me fetch the {} one."),
    "order": ("I'll place the order now.", "That's going in the post today."),
    "compliment": ("You have excellent taste!", "You'll look wonderful in it!"),
}


class Tailor(World):
    rates = True

    def begin(self) -> str:
        self.wanted = {slot: self.rng.choice(options) for slot, options in _OPTIONS.items()}
        self.told: set[str] = set()
        self.picked: dict[str, str] = {}
        return self.rng.choice(_OPENINGS)

    def offer(self) -> list[str]:
        picks = [f"pick {option}" for slot in sorted(self.told) for option in _OPTIONS[slot]]
        return ["compliment", "order", *(f"ask {slot}" for slot in _OPTIONS), *picks]

    def word(self, move: str) -> Candidate:
        kind, _, what = move.partition(" ")
        return Candidate(text=self.rng.choice(_REPLIES[kind]).format(what))

    def react(self, move: str) -> Reaction:
        kind, _, what = move.partition(" ")
        label = {"compliment": 4.6, "order": 3.8}.get(kind, 2.6)
        if kind == "order":
            right = sum(self.picked.get(slot) == option for slot, option in self.wanted.items())
            return Reaction(
                None, label, rating=(1.6, 2.6, 5.0)[right] - 0.1 * max(self.turn - 5, 0)
            )
        if self.turn >= _MOST_TURNS:
            return Reaction(None, label, rating=1.0)
        if kind == "ask":
            self.told.add(what)
            yes = self.wanted[what]
            no = self.rng.choice([option for option in _OPTIONS[what] if option != yes])
            return Reaction(self.rng.choice(_WISHES).format(yes=yes, no=no).capitalize(), label)
        if kind == "pick":
            self.picked[next(slot for slot in _OPTIONS if what in _OPTIONS[slot])] = what
        return Reaction(self.rng.choice(_NOTED), label)

    def prefer(self) -> Sequence[str]:
        steps = [
            f"pick {option}" if slot in self.told else f"ask {slot}"
            for slot, option in self.wanted.items()
            if self.picked.get(slot) != option
        ]
        return [*steps, "order"]
