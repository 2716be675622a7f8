"""Simulated users in text, behind Gymnasium's `reset` and `step`."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from msgspec import Struct

from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.objective import Objective
from nextact_models.dialogue.situation import Candidate, Features, Message, Situation


class Feedback(Struct, frozen=True, omit_defaults=True):
    """What a bot would report after a turn. It is all that a learner may see of the outcome."""

    label: float | None = None
    reward: float | None = None
    rating: float | None = None


class Reaction(Struct, frozen=True):
    """What one reply does to the user, before noise and before feedback goes missing."""

    says: str | None
    """None: the dialogue is over."""
    label: float | None = None
    reward: float | None = None
    rating: float | None = None


class World(ABC):
    """One user at a time. An action is an index into the situation's candidates.

    A subclass thinks in moves, and `replies` words each move in several ways.
    """

    replies: ClassVar[Mapping[str, Sequence[str]]] = {}
    labelled: ClassVar[float] = 0.25
    rated: ClassVar[float] = 0.5
    noise: ClassVar[float] = 0.7
    rates: ClassVar[bool] = False
    """Whether the outcome is a rating, and so is unknown in a dialogue without one."""
    changes_after: ClassVar[int] = 0
    """After so many dialogues, users have the habits that they keep."""

    def __init__(self, seed: int = 0) -> None:
        self.rng = random.Random(seed)
        self.turn = 0
        self.dialogues = 0
        self._messages: list[Message] = []
        self._moves: list[str] = []
        self._candidates: list[Candidate] = []

    @abstractmethod
    def begin(self) -> str:
        """Draws a new user, and returns their first message."""

    @abstractmethod
    def offer(self) -> list[str]:
        """The moves that the bot has for this turn."""

    @abstractmethod
    def react(self, move: str) -> Reaction: ...

    @abstractmethod
    def prefer(self) -> Sequence[str]:
        """Moves from the best down, judged only by what the user has shown."""

    def word(self, move: str) -> Candidate:
        return Candidate(text=self.rng.choice(self.replies[move]))

    def features(self) -> Features | None:
        return None

    def reset(self, *, seed: int | None = None) -> tuple[Situation, Feedback]:
        if seed is not None:
            self.rng.seed(seed)
        self.turn = 0
        self.dialogues += 1
        self._messages = [Message("user", self.begin())]
        return self._observe(), Feedback()

    def step(self, action: int) -> tuple[Situation | None, float, bool, bool, Feedback]:
        """Returns the next situation, the true worth, terminated, truncated and the feedback."""
        sent = self._candidates[action]
        self.turn += 1
        reaction = self.react(self._moves[action])
        worth = (reaction.reward or 0.0) - (sent.cost or 0.0)
        if reaction.rating is not None:
            worth += Objective().of_rating(reaction.rating)
        feedback = Feedback(
            label=self._report(reaction.label, self.labelled),
            reward=reaction.reward,
            rating=self._report(reaction.rating, self.rated),
        )
        if reaction.says is None:
            return None, worth, True, False, feedback
        self._messages.append(Message("assistant", sent.text or "", sent.source))
        self._messages.append(Message("user", reaction.says))
        return self._observe(), worth, False, False, feedback

    def best_action(self) -> int:
        return next(self._moves.index(move) for move in self.prefer() if move in self._moves)

    def _observe(self) -> Situation:
        self._moves = self.offer()
        self.rng.shuffle(self._moves)
        self._candidates = [self.word(move) for move in self._moves]
        return Situation.of(self._messages, self._candidates, self.features())

    def _report(self, score: float | None, chance: float) -> float | None:
        if score is None or self.rng.random() >= chance:
            return None
        return float(min(5, max(1, round(self.rng.gauss(score, self.noise)))))


def play(
    world: World, probabilities: Callable[[Situation], Sequence[float]]
) -> tuple[Dialogue, float]:
    """Plays one dialogue. Returns it as a log would hold it, and what it was truly worth."""
    situation: Situation | None = world.reset()[0]
    turns: list[Turn] = []
    total, rating = 0.0, None
    while situation is not None:
        chances = probabilities(situation)
        (sent,) = world.rng.choices(range(len(chances)), chances)
        following, worth, ended, _, feedback = world.step(sent)
        turns.append(
            Turn(
                decision_id=f"{world.dialogues}-{len(turns)}",
                situation=situation,
                sent=sent,
                probability=chances[sent],
                labels={} if feedback.label is None else {sent: feedback.label},
                reward=feedback.reward,
                cost=situation.candidates[sent].cost or 0.0,
                successor=None if ended else len(turns) + 1,
            )
        )
        situation, total, rating = following, total + worth, feedback.rating
    return Dialogue(id=str(world.dialogues), turns=turns, rating=rating, ended=True), total


def at_random(situation: Situation) -> list[float]:
    return [1 / len(situation.candidates)] * len(situation.candidates)


def at_best(world: World) -> Callable[[Situation], list[float]]:
    def probabilities(situation: Situation) -> list[float]:
        best = world.best_action()
        return [float(index == best) for index in range(len(situation.candidates))]

    return probabilities
