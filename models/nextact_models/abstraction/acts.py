"""The paper's abstraction: the act, sentiment and genericness of the user's last message."""

from functools import cache
from itertools import product
from typing import ClassVar

import numpy as np
from msgspec import Struct

from nextact_models.simulator.experience import Inputs
from nextact_models.text.arrays import Floats, Ints
from nextact_models.text.reading import LAST, Reading
from nextact_models.text.speech import ACTS, SENTIMENTS, describe

_PARTS = (ACTS, SENTIMENTS, ("specific", "generic"))
_SHAPE = tuple(map(len, _PARTS))


class Acts(Struct, frozen=True, tag="acts"):
    """10 × 3 × 2 states (Serban et al., 2018, section 5.2)."""

    kind: ClassVar[str] = "acts"

    @property
    def names(self) -> list[str]:
        return _names()

    @property
    def factors(self) -> Floats:
        """A state's logit is the sum of its parts', so the model is three classifiers."""
        parts = np.indices(_SHAPE).reshape(len(_SHAPE), -1)
        rows = [np.arange(size)[:, None] == part for size, part in zip(_SHAPE, parts, strict=True)]
        return np.concatenate(rows).astype(np.float32)

    def classify(self, reading: Reading, states: Inputs | None = None) -> Ints:
        acts, sentiments, generic = describe(reading.encoded, reading.recent[:, LAST])
        return (acts * _SHAPE[1] + sentiments) * _SHAPE[2] + generic


@cache
def _names() -> list[str]:
    return ["/".join(parts) for parts in product(*_PARTS)]
