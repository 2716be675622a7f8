"""Four rooms in a ring, and twelve quests that each need one command in one room.

The game follows Narasimhan, Kulkarni and Barzilay (2015). The wording is ours.
"""

from collections.abc import Callable, Sequence
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.situation import Candidate, Message, Situation

DESCRIPTIONS = (
    (
        "This room has a couch, two chairs and a television.",
        "You have walked into the living room.",
        "A large screen hangs on the far wall.",
        "There is a soft rug here, and a remote control on the table.",
    ),
    (
        "This place has a lawn, some flowers and a bike.",
        "You have stepped out into the garden.",
        "Birds are singing in the trees above you.",
        "There is wet grass here, and a shed by the fence.",
    ),
    (
        "This room has a fridge, an oven and a sink.",
        "You have arrived in the kitchen.",
        "A bowl of fruit stands on the counter.",
        "There is a smell of soup here, and a pile of plates.",
    ),
    (
        "This room has a bed, a wardrobe and a lamp.",
        "You have come into the bedroom.",
        "The curtains are drawn and the pillows look soft.",
        "There is an alarm clock here, and a folded blanket.",
    ),
)
NEEDS = ("bored", "unfit", "hungry", "sleepy")
"""Each is met in the room of the same number, by the command of the same number."""

_COMMANDS = ("watch television", "ride bike", "eat apple", "use bed")
_MOVES = ("go north", "go east", "go south", "go west")
_IDLE = (
    *("watch bike", "watch apple", "watch bed", "ride television", "ride apple", "ride bed"),
    *("eat television", "eat bike", "eat bed", "use television", "use bike", "use apple"),
    *("look around", "wait"),
)
ACTIONS = (*_COMMANDS, *_MOVES, *_IDLE)
_DOORS = {
    (0, "go east"): 1,
    (1, "go west"): 0,
    (1, "go south"): 2,
    (2, "go north"): 1,
    (2, "go west"): 3,
    (3, "go east"): 2,
    (3, "go north"): 0,
    (0, "go south"): 3,
}
_CANDIDATES = tuple(Candidate(each) for each in ACTIONS)
STEP_LIMIT = 20


class State(NamedTuple):
    room: int
    description: int
    distraction: int
    need: int

    @property
    def text(self) -> str:
        quest = f"You are not {NEEDS[self.distraction]} but now you are {NEEDS[self.need]}."
        return f"{DESCRIPTIONS[self.room][self.description]} {quest}"


STATES = tuple(
    State(room, description, *quest)
    for room, description, quest in product(range(4), range(4), permutations(range(4), 2))
)


class Episode(NamedTuple):
    """One state more than actions, unless the last action completed the quest."""

    states: list[State]
    actions: list[int]

    @property
    def completed(self) -> bool:
        return len(self.actions) == len(self.states)

    def situation(self, step: int) -> Situation:
        """What a bot would post: the text so far, and every command as a candidate."""
        messages = [Message("user", self.states[0].text)]
        for action, state in zip(self.actions[:step], self.states[1:], strict=False):
            messages += Message("assistant", ACTIONS[action]), Message("user", state.text)
        return Situation.of(messages, _CANDIDATES)

    def dialogue(self, name: str) -> Dialogue:
        """One that reached the step limit is cut off, not ended."""
        last = len(self.actions) - 1
        turns = [
            Turn(
                decision_id=f"{name}-{step}",
                situation=self.situation(step),
                sent=action,
                probability=1 / len(ACTIONS),
                reward=float(self.completed and step == last),
                successor=step + 1 if step < last else None,
            )
            for step, action in enumerate(self.actions)
        ]
        return Dialogue(id=name, turns=turns, ended=self.completed)


Player = Callable[[Sequence[Episode]], Sequence[int]]
"""The next action in each of several unfinished episodes."""


def advance(episode: Episode, action: int, rng: np.random.Generator) -> None:
    state = episode.states[-1]
    episode.actions.append(action)
    if not state.room == state.need == action:
        room = _DOORS.get((state.room, ACTIONS[action]), state.room)
        episode.states.append(state._replace(room=room, description=int(rng.integers(4))))


def random_play(transitions: int, rng: np.random.Generator) -> list[Episode]:
    episodes: list[Episode] = []
    for _ in range(transitions):
        if not episodes or episodes[-1].completed or len(episodes[-1].actions) == STEP_LIMIT:
            episodes.append(Episode([STATES[rng.integers(len(STATES))]], []))
        advance(episodes[-1], int(rng.integers(len(ACTIONS))), rng)
    return episodes


def completion(player: Player, rng: np.random.Generator) -> tuple[float, float]:
    """The percentage of quests done within 20 steps and within 3, from each of the 192 states."""
    episodes = [Episode([state], []) for state in STATES]
    for _ in range(STEP_LIMIT):
        if going := [each for each in episodes if not each.completed]:
            for episode, action in zip(going, player(going), strict=True):
                advance(episode, action, rng)
    lengths = [len(each.actions) for each in episodes if each.completed]
    return 100 * len(lengths) / len(STATES), 100 * sum(each <= 3 for each in lengths) / len(STATES)
