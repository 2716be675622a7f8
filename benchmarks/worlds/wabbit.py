"""The peer: Vowpal Wabbit's `--cb_explore_adf`, with a dialogue's outcome credited to each turn."""

import random
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from vowpalwabbit import Workspace

from benchmarks.worlds.exam import Exam
from nextact_models.dialogue.objective import Objective
from nextact_models.dialogue.situation import Situation
from nextact_service.demo.world import World, play

_UNSAFE = re.compile("[|:]")


class Wabbit(NamedTuple):
    """Its namespaces are the user's last message (u), the history (h), the request's features (f),
    and the reply's words (r), source (s) and length (l).
    """

    crosses: tuple[str, ...]
    exploration: str
    rate: float = 0.5
    words: bool = True
    length: bool = False

    def __str__(self) -> str:
        extras = ", source alone" * (not self.words) + ", with length" * self.length
        crosses = "".join(f"-q {pair} " for pair in self.crosses)
        return f"`{crosses}{self.exploration} -l {self.rate}`{extras}"

    def curve(self, world: World, exam: Exam, marks: Sequence[int]) -> Iterator[float]:
        """Its share of best after each of these numbers of dialogues."""
        crosses = "".join(f"-q {pair} " for pair in self.crosses)
        options = f"--cb_explore_adf --quiet -b 20 {crosses}{self.exploration} -l {self.rate}"
        workspace, ties = Workspace(options), random.Random(exam.seed)

        def chances(situation: Situation) -> Sequence[float]:
            return workspace.predict(self._lines(situation))

        def best(situation: Situation) -> int:
            return max((p, ties.random(), i) for i, p in enumerate(chances(situation)))[2]

        for mark in marks:
            while world.dialogues < mark:
                dialogue, objective = play(world, chances)[0], Objective()
                if world.rates and dialogue.rating is None:
                    continue
                outcome = sum(map(objective.of_turn, dialogue.turns))
                outcome += objective.of_rating(dialogue.rating) if dialogue.rating else 0.0
                for turn in dialogue.turns:
                    lines = self._lines(turn.situation)
                    lines[turn.sent + 1] = f"0:{-outcome}:{turn.probability} {lines[turn.sent + 1]}"
                    workspace.learn(lines)
            yield exam.sit(best, mark)
        workspace.finish()

    def _lines(self, situation: Situation) -> list[str]:
        *history, last = situation.messages
        earlier = " ".join(f"{each.content} {each.source or ''}" for each in history)
        named = " ".join(_feature(*each) for each in (situation.features or {}).items())
        lines = [f"shared |u {_plain(last.content)} |h {_plain(earlier)} |f {named}"]
        for each in situation.candidates:
            words = _plain(each.text or "")
            line = f"|s source={each.source}" + f" |r {words}" * self.words
            lines.append(line + f" |l length:{len(words.split()) / 10}" * self.length)
        return lines


def grid(world: World) -> list[Wabbit]:
    """The reply is crossed by its words where it has any, and otherwise by its source."""
    reply = "r" if world.reset()[0].candidates[0].text else "s"
    last, whole = (f"u{reply}", f"f{reply}"), (f"u{reply}", f"f{reply}", f"h{reply}")
    explorers = [f"--squarecb --gamma_scale {scale}" for scale in (10, 100, 1000)]
    explorers.append("--epsilon 0.2")
    return [
        Wabbit((), explorers[0]),
        Wabbit((), explorers[0], words=False),
        Wabbit(last, explorers[0], length=True),
        *(Wabbit(*each) for each in product((last, whole), explorers, (0.05, 0.5))),
    ]


def _feature(name: str, value: bool | float | str) -> str:
    """A number is also given by its leading digit, so that a linear model can find a threshold."""
    if isinstance(value, str | bool):
        return f"{name}={value}"
    return f"{name}:{value / (1 + abs(value))} {name}={value:.0e}"


def _plain(text: str) -> str:
    return " ".join(dict.fromkeys(_UNSAFE.sub(" ", text.lower()).split()))
