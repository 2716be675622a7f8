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
_LONG = 10
"""Longer dialogues than this share one dialogue's latitude among their turns."""
_CONVERSATIONAL = 0.05
"""The share of turns that must lead on to another for the whole latitude to apply."""

_BLIND, _FIRST_WINS, _FIRST_STEPS = 5.0, 8.0, 150.0
_FRUITLESS_AFTER = 5
_PATIENCE, _PATIENCE_FOR_REWARDS = 120, 400
"""Dialogues after which the blind search for a first success is half given up."""
_ENCOURAGING = 4.0
"""So many successes double that patience."""
_YOUTH, _PLANNABLE = 8000, 3.0
"""Turns after which it is half given up too, and the successes that halve them: thousands of turns
show where replies lead, and a few successes then show where to go."""
_NEGLIGIBLE, _MOST_GROWTH = 1e-3, 1e6


class Search(Struct):
    wins: float = 0.0
    """How many ratings have come, and rewards by `Yardstick.as_win`."""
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
        return self._is_fruitless and self._blind(0.0) > _NEGLIGIBLE

    def note_label(self, change: Change) -> None:
        """For as long as labels are the objective, in which time other turns are not counted."""
        self.age += 1
        self.in_a_rut = self.in_a_rut or repeats_itself(change.after)

    def note_unit(self, growth: float) -> None:
        """A larger prize has been found, beside which the earlier wins were small."""
        self.wins /= min(max(growth, 1.0), _MOST_GROWTH) ** 2

    def latitude(self, continuing: float) -> float:
        """In units of a typical outcome. `continuing` is the share of turns with a successor."""
        weight = 1.0 if self._is_fruitless else min(continuing / _CONVERSATIONAL, 1.0)
        doubted = _DOUBTED_WINS + self.age / _TURNS_PER_DOUBT
        brevity = min(_LONG * (1.0 - continuing), 1.0)
        steady = brevity * _LATITUDE * math.sqrt(self.wins) / (self.wins + doubted)
        latitude = self._blind(continuing) + steady
        return weight * latitude if weight * latitude > _NEGLIGIBLE else 0.0

    @property
    def _is_fruitless(self) -> bool:
        return not self.wins and (self.in_a_rut or self.finished >= _FRUITLESS_AFTER)

    def _blind(self, continuing: float) -> float:
        """Wide until there are a few successes, and a few hundred steps into dialogues.

        Without the steps, a reply that ends the dialogue with a small prize would end the search.
        """
        seen = min(self.wins / _FIRST_WINS, self.age * continuing / _FIRST_STEPS)
        patience = _PATIENCE_FOR_REWARDS if self.reports_rewards else _PATIENCE
        youth = _YOUTH / (1 + min(self.wins / _PLANNABLE, 1))
        spent = max(self.finished / patience / (1 + self.wins / _ENCOURAGING), self.age / youth)
        weariness = spent**4
        return _BLIND / (1 + seen**2) / (1 + weariness) ** 2
