"""How widely to search in conversations, beyond what the head's posterior asks for.

That posterior knows how unsure a reply's own effect is, but not how unsure the model of what
follows is. On it alone, a young policy settles on the first thing that pleases or pays, and never
logs the several ill-liked steps that lead to more. So where dialogues go on, replies are also tried
within a *latitude* of the best, which narrows with the root of the number of successes.
"""

import math

from msgspec import Struct

from nextact_models.dialogue.history import Change
from nextact_models.online.events import repeats_itself

_LATITUDE = 0.86
_DOUBTED_WINS, _TURNS_PER_DOUBT = 2.0, 500
"""Where outcomes are very rare, a wide search would not pay for itself."""
_CONVERSATIONAL = 0.05
"""The share of turns that must lead on to another for the whole latitude to apply."""

_BLIND, _FIRST_WINS = 5.0, 5.0
_FRUITLESS_AFTER = 5
_PATIENCE, _PATIENCE_FOR_REWARDS = 120, 400
"""Dialogues after which the blind search for a first success is half given up."""
_YOUTH = 8000
_NEGLIGIBLE = 1e-3


class Search(Struct):
    wins: int = 0
    """How many ratings, and rewards above zero, have come."""
    age: int = 0
    """About so many turns have been logged."""
    finished: int = 0
    """How many dialogues the bot has ended after several turns, or on a reported reward."""
    reports_rewards: bool = False
    in_a_rut: bool = False
    """Following the labels has made the bot repeat itself."""

    def note_ending(self, change: Change) -> bool:
        """Counts the dialogues whose outcome the bot seems to care about. True if that matters."""
        dialogue = change.after
        if change.before.ended or not dialogue.ended or dialogue.lapsed:
            return False
        reported = any(turn.reward is not None for turn in dialogue.turns)
        if not (reported or len(dialogue.turns) > 1):
            return False
        self.reports_rewards |= reported
        self.finished += 1
        return self._is_fruitless and self._blind > _NEGLIGIBLE

    def note_label(self, change: Change) -> None:
        """For as long as labels are the objective, in which time other turns are not counted."""
        self.age += 1
        self.in_a_rut = self.in_a_rut or repeats_itself(change.after)

    def latitude(self, continuing: float) -> float:
        """In units of a typical outcome. `continuing` is the share of turns with a successor."""
        weight = 1.0 if self._is_fruitless else min(continuing / _CONVERSATIONAL, 1.0)
        doubted = _DOUBTED_WINS + self.age / _TURNS_PER_DOUBT
        latitude = self._blind + _LATITUDE * math.sqrt(self.wins) / (self.wins + doubted)
        return weight * latitude if weight * latitude > _NEGLIGIBLE else 0.0

    @property
    def _is_fruitless(self) -> bool:
        return not self.wins and (self.in_a_rut or self.finished >= _FRUITLESS_AFTER)

    @property
    def _blind(self) -> float:
        """Before the first few successes nothing says which replies are good."""
        patience = _PATIENCE_FOR_REWARDS if self.reports_rewards else _PATIENCE
        weariness = max(self.finished / patience, self.age / _YOUTH) ** 4
        return _BLIND / (1 + (self.wins / _FIRST_WINS) ** 4) / (1 + weariness) ** 2
