"""Q as a table over abstract states and abstract actions."""

from msgspec import Struct

from nextact_models.abstraction.actions import Replies, Styles
from nextact_models.text.arrays import Floats, Ints
from nextact_models.text.reading import Reading


class Table(Struct, frozen=True):
    actions: Replies | Styles
    values: Floats
    """A row for each abstract state and a column for each abstract action, before known costs."""

    def q(self, reading: Reading, states: Ints) -> Floats:
        """Each candidate's Q, given each situation's abstract state."""
        return self.values[states[reading.owner], self.actions.classify(reading)]
