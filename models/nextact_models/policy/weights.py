"""The Q network as it is stored and served: on arrays, so that serving never loads torch.

`policy.network` has the equations, and the same network on tensors for training.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextact_models.text.arrays import Floats, Ints
from nextact_models.text.compiled import compiled
from nextact_models.text.encoder import Encoder
from nextact_models.text.features import BLOCKS, confidence_gaps
from nextact_models.text.meaning import load_encoder
from nextact_models.text.projection import Projection
from nextact_models.text.reading import Reading

FIRST, SECOND, LABELS = 63, 24, 5
WIDE = SECOND + LABELS
"""The position in φ of the linear model. The confidence gap and the constant follow it."""
PHI = WIDE + 3

_LAYERS = {
    "first_bias": (FIRST + 1,),
    "second": (FIRST, SECOND),
    "second_bias": (SECOND,),
    "labels": (SECOND, LABELS),
    "labels_bias": (LABELS,),
    "theta": (PHI,),
}


class Pass(NamedTuple):
    """A row for each candidate: Q, φ, and the features that the online head reads beside them."""

    q: Floats
    phi: Floats
    gaps: Floats
    cues: Floats
    style: Ints


@dataclass(frozen=True, eq=False)
class Weights:
    blocks: Mapping[str, Floats]
    """The first layer, by block of features."""
    layers: Mapping[str, Floats]
    encoder_setting: str | None = None

    @property
    def encoder(self) -> Encoder:
        """What its features must be computed with."""
        return load_encoder(self.encoder_setting)

    def __call__(self, reading: Reading) -> Pass:
        states, replies, cues, style = self._projection(reading)
        gaps = confidence_gaps(reading)
        return Pass(
            *_finish(states, replies, reading.owner, gaps, *self._layers), gaps, cues, style
        )

    @cached_property
    def _projection(self) -> Projection:
        return Projection(self.blocks, FIRST + 1)

    @cached_property
    def _layers(self) -> list[Floats]:
        return [np.ascontiguousarray(self.layers[name].T) for name in _LAYERS]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Each block keeps only its rows that are not zero: most hashed columns never occur."""
        arrays: dict[str, NDArray[Any]] = dict(self.layers)
        for name, table in self.blocks.items():
            arrays[f"used.{name}"] = used = np.asarray(table.any(axis=1))
            arrays[f"blocks.{name}"] = table[used]
        return arrays

    @classmethod
    def from_arrays(
        cls, names: Iterable[str], arrays: Mapping[str, NDArray[Any]], encoder: str | None
    ) -> Weights:
        """Raises LookupError or ValueError if the arrays do not fit."""
        blocks = {name: np.zeros((BLOCKS[name].width, FIRST + 1), np.float32) for name in names}
        for name, table in blocks.items():
            table[arrays[f"used.{name}"]] = arrays[f"blocks.{name}"]
        layers = {
            name: arrays[name].astype(np.float32).reshape(shape) for name, shape in _LAYERS.items()
        }
        return cls(blocks, layers, encoder)


@compiled
def _finish(
    states: Floats,
    replies: Floats,
    owner: Ints,
    gaps: Floats,
    first_bias: Floats,
    second: Floats,
    second_bias: Floats,
    labels: Floats,
    labels_bias: Floats,
    theta: Floats,
) -> tuple[Floats, Floats]:
    """All that follows the first layer's products. The matrices have a row for each output."""
    q, phi = np.zeros(len(owner), np.float32), np.empty((len(owner), PHI), np.float32)
    zero = np.float32(0)
    for row in range(len(owner)):
        for at in range(FIRST + 1):
            total = replies[row, at] + states[owner[row], at] + first_bias[at]
            replies[row, at] = max(total, zero) if at < FIRST else total
        for unit in range(SECOND):
            total = second_bias[unit]
            for at in range(FIRST):
                total += replies[row, at] * second[unit, at]
            phi[row, unit] = max(total, zero)
        highest, odds = -math.inf, 0.0
        for label in range(LABELS):
            total = labels_bias[label]
            for at in range(SECOND):
                total += phi[row, at] * labels[label, at]
            phi[row, SECOND + label], highest = total, max(highest, total)
        for at in range(SECOND, WIDE):
            phi[row, at] = math.exp(phi[row, at] - highest)
            odds += phi[row, at]
        for at in range(SECOND, WIDE):
            phi[row, at] /= odds
        phi[row, WIDE], phi[row, WIDE + 1], phi[row, WIDE + 2] = replies[row, FIRST], gaps[row], 1
        for at in range(PHI):
            q[row] += phi[row, at] * theta[at]
    return q, phi
