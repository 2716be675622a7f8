"""The part of a policy version that looks ahead: its abstraction and its outcome network."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import astuple
from numpy.typing import NDArray

from nextact_models.abstraction.kinds import Abstraction
from nextact_models.dialogue.objective import TIE_BREAK
from nextact_models.simulator.frozen import FrozenNetwork, Rows, run
from nextact_models.simulator.novelty import NO_NOVELTY, Novelty, Tables, lures_of
from nextact_models.simulator.reader import Reader
from nextact_models.simulator.recognition import Kin, Known, recognise
from nextact_models.simulator.table import Table
from nextact_models.text.arrays import Floats, Ints
from nextact_models.text.compiled import compiled, inlined
from nextact_models.text.reading import Reading


class Sight(NamedTuple):
    q: Floats
    states: Sequence[str] | None = None
    """The abstract state of each situation."""
    prospects: Floats | None = None
    """For exploration, two rows: the chance that the dialogue goes on, and the `Novelty`'s lure."""
    layer: Floats | None = None
    """The outcome network's last hidden layer, with its members side by side."""
    known: Known | None = None


class Foresight(NamedTuple):
    """What each candidate is expected to bring, before its cost. The two values add up to Q."""

    immediate: Floats
    future: Floats
    finishing: Floats
    """What it earns if the dialogue ends with it."""
    ending: Floats
    """The chance that the dialogue ends with it."""
    following: Floats
    """Its chance of each abstract state. With `ending`, a row adds up to 1."""
    names: Sequence[str]


class Lookahead(Struct, frozen=True):
    """Without a network or a table it only names the state, and Q stays the label network's."""

    abstraction: Abstraction
    reader: Reader | None = None
    network: FrozenNetwork | None = None
    simulated: bool = True
    """False if the network gives Q directly, with no model of what follows."""
    table: Table | None = None
    tie_break: float = TIE_BREAK
    novelty: Novelty | None = None

    def look(self, reading: Reading, liking: Floats) -> Sight:
        """`liking` is the label's Q."""
        states, q, prospects, layer, known = None, liking, None, None, None
        if self.reader:
            states, actions = self.reader.read(reading, liking)
            if self.network:
                rows, network = self.network.inputs(states, actions), astuple(self.network)
                tables = self.novelty.tables if self.novelty else NO_NOVELTY
                q, prospects, layer, known = _look(
                    rows, reading.owner, network, tables, self.reader.kin, liking, self.tie_break
                )
        names, abstract = self.abstraction.names, self.abstraction.classify(reading, states)
        if self.table:
            q = self.table.q(reading, abstract) + self._nudges(liking)
        return Sight(q, [names[each] for each in abstract.tolist()], prospects, layer, known)

    def foresee(self, reading: Reading, liking: Floats) -> Foresight | None:
        if not (self.reader and self.network and self.simulated):
            return None
        outlook = self.network(*self.reader.read(reading, liking), reading.owner)
        rewards, future, finishing, chances = (each.mean(axis=0) for each in outlook[:4])
        immediate = rewards + self._nudges(liking)
        ending = (1 - chances.sum(axis=0)).clip(0)
        return Foresight(immediate, future, finishing, ending, chances.T, self.abstraction.names)

    def _nudges(self, liking: Floats) -> Floats:
        nudges: Floats = _nudge(liking, self.tie_break)
        return nudges

    def to_files(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        """The arrays, and JSON that refers to them by name."""
        arrays: dict[str, NDArray[Any]] = {}

        def put_aside(array: NDArray[Any]) -> str:
            name = str(len(arrays))
            arrays[name] = np.asarray(array, order="C")
            return name

        return arrays, msgspec.to_builtins(self, enc_hook=put_aside)

    @classmethod
    def from_files(cls, arrays: Mapping[str, NDArray[Any]], pinned: object) -> Lookahead:
        return msgspec.convert(pinned, cls, dec_hook=lambda _, name: arrays[name])


@inlined
def _nudge(liking: Any, tie_break: float) -> Any:
    """For numbers and arrays alike."""
    return tie_break * np.tanh(liking)


@compiled
def _look(
    rows: Rows,
    owner: Ints,
    network: tuple[Floats, ...],
    novelty: Tables,
    kin: Kin,
    liking: Floats,
    tie_break: float,
) -> tuple[Floats, Floats, Floats, Known]:
    """Q and the prospects, over the members, their layers side by side, and what is known."""
    rewards, future, _, chances, layer = run(rows, owner, network)
    members, size, width = layer.shape
    q, prospects = np.zeros(size, np.float32), np.zeros((2, size), np.float32)
    lures_of(rows[0], rows[2], owner, chances, novelty, prospects[1])
    layers = np.empty((size, members * width), np.float32)
    for row in range(size):
        for member in range(members):
            q[row] += (rewards[member, row] + future[member, row]) / members
            for state in range(chances.shape[1]):
                prospects[0, row] += chances[member, state, row] / members
            for at in range(width):
                layers[row, member * width + at] = layer[member, row, at]
        q[row] += _nudge(liking[row], tie_break)
    return q, prospects, layers, recognise(rows[0], rows[2], kin)
