"""One more reading of a log, for what the paper's other policies need to know of each candidate."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from nextact_models.abstraction.actions import Styles
from nextact_models.algorithms.material import Material
from nextact_models.algorithms.transitions import chunks
from nextact_models.text.arrays import Floats, Ints


class Survey(NamedTuple):
    """The arrays have a row for each action of the log's experience."""

    styles: Styles
    kinds: Ints
    """The abstract action."""
    lengths: Ints
    phi: Floats
    """What the Supervised network's output layer reads."""


def survey(material: Material) -> Generator[float, None, Survey]:
    """Yields the fraction done."""
    situations = [turn.situation for turn in material.log.turns]
    styles = Styles.of([each for situation in situations for each in situation.candidates])
    kinds, lengths, phi = [], [], []
    parts = chunks(situations)
    for done, chunk in enumerate(parts, 1):
        scored = material.labels.score(chunk)
        kinds.append(styles.classify(scored.reading))
        lengths.append(scored.reading.lengths[: scored.reading.size])
        phi.append(scored.phi)
        yield done / len(parts)
    return Survey(styles, np.concatenate(kinds), np.concatenate(lengths), np.concatenate(phi))
