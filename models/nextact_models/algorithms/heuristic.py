"""The Heuristic policy (Serban et al., 2018, E.1): one source for questions, and one for the rest.

The paper's two are Evi and Alice, picked by its authors. Here the log picks them: sources are
ranked by the mean label of their replies, or by what followed them if there are no labels. Among
one source's replies, and where there are no sources, the most confident is sent.
"""

from collections.abc import Generator

import numpy as np
from scipy.stats import rankdata

from nextact_models.abstraction.acts import Acts
from nextact_models.algorithms.material import Fitted, Material
from nextact_models.algorithms.survey import survey
from nextact_models.policy.scorer import Scorer
from nextact_models.policy.weights import WIDE
from nextact_models.simulator.lookahead import Lookahead
from nextact_models.simulator.table import Table
from nextact_models.text.arrays import Floats, Ints, owners_of

_DOUBT = 3
"""How many average replies a source's own are blended with."""


def heuristic(material: Material) -> Generator[float, None, Fitted]:
    log = material.log
    surveyed = yield from survey(material)
    asking = np.array(["question" in name for name in Acts().names], np.int64)
    rows, merits = _merits(material)
    count = surveyed.styles.size // 4
    cells = asking[log.acts[owners_of(log.experience.offsets)[rows]]] * count
    cells += surveyed.kinds[rows] // 4
    centred = merits - merits.sum() / max(len(merits), 1)
    means = np.bincount(cells, centred, 2 * count) / (np.bincount(cells, None, 2 * count) + _DOUBT)
    ranks = rankdata(means.reshape(2, count), axis=1) / count
    table = Table(surveyed.styles, ranks[asking].repeat(4, axis=1).astype(np.float32))

    by_confidence = material.labels.network.grown().requires_grad_(False)
    by_confidence.theta.zero_()[WIDE + 1] = 1
    return Fitted(
        Scorer(by_confidence.frozen(), material.yardstick, Lookahead(Acts(), table=table)), {}
    )


def _merits(material: Material) -> tuple[Ints, Floats]:
    """Some of the log's actions, and how good each was."""
    experience = material.log.experience
    labels = {
        first + index: label
        for turn, first in zip(material.log.turns, experience.offsets.tolist(), strict=False)
        for index, label in turn.labels.items()
    }
    if labels:
        return np.array(list(labels)), np.array(list(labels.values()), np.float32)
    returns = experience.returns(material.yardstick.discount)
    known = np.isfinite(returns)
    return experience.taken[known], returns[known]
