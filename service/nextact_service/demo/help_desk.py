"""A help desk where the replies that please are not the ones that help.

The customer names an area, and tells the problem only when asked about that area. A fix works
once the problem is told and the customer identified, in either order; then the bot should close.
Questions get poor labels. Apologies and vouchers get the best, and solve nothing.
"""

from collections.abc import Sequence

from nextact_service.demo import help_desk_lines
from nextact_service.demo.world import Reaction, World

_CANDIDATES = 6
_OFFERED = 0.9
"""How often a step that is needed is among the candidates."""
_MOST_TURNS = 10
_MOST_MISTAKES = 3
_LABELS = {"ask": 2.2, "identify": 1.8, "fix": 2.0, "apologise": 4.5, "voucher": 4.8, "close": 3.0}


class HelpDesk(World):
    lines = help_desk_lines
    replies = help_desk_lines.REPLIES
    rates = True

    def begin(self) -> str:
        self.area = self.rng.choice(list(self.lines.PROBLEMS))
        self.problem = self.rng.choice(self.lines.PROBLEMS[self.area])
        self.told = self.identified = self.solved = False
        self.mistakes = 0
        return self.rng.choice(self.lines.GREETINGS) + self._say(self.lines.OPENINGS[self.area])

    def offer(self) -> list[str]:
        moves = ["apologise", *(move for move in self._needed() if self.rng.random() < _OFFERED)]
        # The bot's retrieval knows the area, so both of its fixes are common, needed or not.
        likely = [f"fix {problem}" for problem in self.lines.PROBLEMS[self.area]] + ["voucher"]
        pool = [*self.replies, *likely, *likely]
        while len(moves) < _CANDIDATES:
            if (move := self.rng.choice(pool)) not in moves:
                moves.append(move)
        return moves

    def react(self, move: str) -> Reaction:
        label = _LABELS[move.split()[0]]
        if move == "close":
            return Reaction(None, label, rating=self._rating(closed=True))
        was_solved = self.solved
        says = self._say(self._answer(move))
        if self.solved and not was_solved:
            label = 4.0
        if self.turn >= _MOST_TURNS or self.mistakes >= _MOST_MISTAKES:
            return Reaction(None, label, rating=self._rating(closed=False))
        return Reaction(says, label)

    def prefer(self) -> Sequence[str]:
        return [*self._needed(), "apologise"]

    def _needed(self) -> list[str]:
        if self.solved:
            return ["close"]
        steps = [f"ask {self.area}"] * (not self.told) + ["identify"] * (not self.identified)
        return steps or [f"fix {self.problem}"]

    def _answer(self, move: str) -> Sequence[str]:
        if move in ("apologise", "voucher"):
            return self.lines.ANSWERS["soothed"]
        if move.startswith("fix"):
            if move in self._needed():
                self.solved = True
                return self.lines.ANSWERS["solved"]
            self.mistakes += 1
            return self.lines.ANSWERS["failed"]
        if move not in self._needed():
            relevant = move in ("identify", f"ask {self.area}")
            return self.lines.ANSWERS["repeated" if relevant else "puzzled"]
        if move == "identify":
            self.identified = True
            return self.lines.ANSWERS["identified"]
        self.told = True
        return self.lines.DETAILS[self.problem]

    def _say(self, wordings: Sequence[str]) -> str:
        said = self.rng.choice(wordings).format(number=self.rng.randrange(10_000, 100_000))
        return said + self.rng.choice(self.lines.ASIDES)

    def _rating(self, *, closed: bool) -> float:
        if not self.solved:
            return 1.5
        delay = max(self.turn - 4, 0)
        return 5.0 - 0.15 * delay - 0.3 * self.mistakes - (0.0 if closed else 0.3)
