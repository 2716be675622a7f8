"""A stand-in for the service: it keeps the log, feeds the learner and serves its head."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
from msgspec import structs

from nextact_models.dialogue.history import Change, Dialogue, Turn
from nextact_models.dialogue.objective import Objective
from nextact_models.dialogue.situation import Candidate, Choice, Features, Message, Situation
from nextact_models.online.filters import Transition
from nextact_models.online.learner import Learner
from nextact_models.policy.builtin import load_starter
from nextact_models.policy.scorer import Scorer


class Bot:
    def __init__(self, scorer: Scorer | None = None, seed: int = 0, **settings: Any) -> None:
        self.version = scorer or load_starter()
        self.learner = Learner(self.version, settings.pop("objective", Objective()), **settings)
        self.random = np.random.default_rng(seed)
        self.dialogues: dict[Any, Dialogue] = {}
        self.changes: list[Change] = []
        self._served: Scorer | None = None

    def look(
        self,
        candidates: Sequence[Candidate | str],
        said: str = "Can you help me?",
        features: Features | None = None,
    ) -> Choice:
        """A bare string is a route with that source."""
        self._served = self._served or self.version.with_online(self.learner.publish())
        return self._served.choose([self._situation(candidates, said, features)], [1.0])[0]

    def best(self, *arguments: Any, **keywords: Any) -> int:
        return int(np.argmax(self.look(*arguments, **keywords).values))

    def select(
        self,
        dialogue: Any,
        candidates: Sequence[Candidate | str],
        said: str = "Can you help me?",
        features: Features | None = None,
        *,
        sent: int | None = None,
        follows: bool = True,
    ) -> int:
        if sent is None:
            chances = self.look(candidates, said, features).probabilities
            sent = int(self.random.choice(len(chances), p=chances))
        turns = list(self._get(dialogue).turns)
        if turns and follows:
            turns[-1] = structs.replace(turns[-1], successor=len(turns))
        situation = self._situation(candidates, said, features)
        cost = situation.candidates[sent].cost or 0.0
        name = f"{dialogue}/{len(turns)}"
        turns.append(Turn(decision_id=name, situation=situation, sent=sent, cost=cost))
        self._log(dialogue, turns=turns, ended=False)
        return sent

    def feedback(
        self,
        dialogue: Any,
        turn: int = -1,
        *,
        label: float | None = None,
        rating: float | None = None,
        end: bool = False,
        **fields: Any,
    ) -> bool:
        """`fields` are set on the turn, so a `reward` is the new total."""
        known = self._get(dialogue)
        turns = list(known.turns)
        if label is not None:
            fields["labels"] = {**turns[turn].labels, turns[turn].sent: label}
        turns[turn] = structs.replace(turns[turn], **fields)
        ended = known.ended or end or rating is not None
        return self._log(dialogue, turns=turns, ended=ended, rating=rating or known.rating)

    def _get(self, dialogue: Any) -> Dialogue:
        return self.dialogues.get(dialogue) or Dialogue(id=str(dialogue), turns=())

    def _log(self, dialogue: Any, **fields: Any) -> bool:
        before = self._get(dialogue)
        self.dialogues[dialogue] = after = structs.replace(before, **fields)
        self.changes.append(Change(before, after))
        moved = self.learner.learn(self.changes[-1:])
        if moved:
            self._served = None
        return moved

    @staticmethod
    def _situation(
        candidates: Sequence[Candidate | str], said: str, features: Features | None
    ) -> Situation:
        offered = [Candidate(source=each) if isinstance(each, str) else each for each in candidates]
        return Situation([Message("user", said)], offered, features)


@pytest.fixture
def new_bot() -> Callable[..., Bot]:
    return Bot


@pytest.fixture
def chain():
    """Four states. Leaving pays 0.3 at once; going on to the end pays 1, discounted by 0.95."""
    actions = np.eye(8).reshape(4, 2, 8)
    log = [Transition(actions[state, 0], 0.3) for state in range(4)]
    log += [Transition(actions[state, 1], 0.0, actions[state + 1], 0.95) for state in range(3)]
    log.append(Transition(actions[3, 1], 1.0))
    values = [value for state in range(4) for value in (0.3, 0.95 ** (3 - state))]
    return SimpleNamespace(log=log, values=values)
