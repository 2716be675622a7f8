"""Each dialogue's score from 1 to 5, and the model that predicts it (Serban et al., 2018, E.4).

    g(s, a) = the mean of five ridge regressions of the final score on high-level features

Each regression picks its penalty on a different fifth of the dialogues. The paper's score is the
user's rating. Ours is the dialogue's whole worth, stretched over the same range.
"""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import Ridge

from nextact_models.abstraction.acts import Acts
from nextact_models.algorithms.material import Material
from nextact_models.algorithms.survey import Survey
from nextact_models.policy.weights import SECOND, WIDE
from nextact_models.simulator.experience import Experience
from nextact_models.text.arrays import Floats

_BAGS = 5
_PENALTIES = 10.0 ** np.arange(-5, 2)


class Scores(NamedTuple):
    """worth = least + unit · (score − 1)"""

    of_turns: Floats
    """The score of each turn's dialogue. NaN if others were rated and it was not."""
    least: float
    unit: float

    @classmethod
    def of(cls, experience: Experience) -> Scores:
        episodes, rated = experience.episodes, np.isfinite(experience.ratings)
        worths = np.bincount(episodes, np.nan_to_num(experience.earned))
        if rated.any():
            worths[np.bincount(episodes, rated) == 0] = np.nan
        least = float(np.nanmin(worths))
        unit = max((float(np.nanmax(worths)) - least) / 4, 1e-6)
        return cls((1 + (worths[episodes] - least) / unit).astype(np.float32), least, unit)


def predict_scores(material: Material, surveyed: Survey, scores: Scores) -> Floats:
    """g of each turn, with the reply that was sent."""
    experience, features = material.log.experience, _features(material, surveyed)
    known = np.isfinite(scores.of_turns) & (experience.taken >= 0)
    dialogues, numbers = np.unique(experience.episodes[known], return_inverse=True)
    if len(dialogues) < _BAGS:
        return np.full(len(experience), np.nanmean(scores.of_turns), np.float32)
    bags = material.rng.permutation(len(dialogues))[numbers] % _BAGS
    inputs, targets = features[known], scores.of_turns[known]
    predictions = []
    for held in bags == np.arange(_BAGS)[:, None]:
        # One copy of the targets for each penalty fits the whole grid at once.
        ridge = Ridge(_PENALTIES * np.count_nonzero(~held))
        ridge.fit(inputs[~held], targets[~held, None].repeat(len(_PENALTIES), axis=1))
        errors = np.square(ridge.predict(inputs[held]) - targets[held, None]).sum(axis=0)
        predictions.append(ridge.predict(features)[:, errors.argmin()])
    mean: Floats = np.mean(predictions, axis=0).clip(1, 5).astype(np.float32)
    return mean


def _features(material: Material, surveyed: Survey) -> np.typing.NDArray[np.float64]:
    """The reply's style, likely label and length; the user's act and mood; the turn's number."""
    experience = material.log.experience
    taken = experience.taken
    depths = np.arange(len(taken)) - experience.starts[experience.episodes]
    columns = (
        np.eye(surveyed.styles.size)[surveyed.kinds[taken]],
        surveyed.phi[taken, SECOND:WIDE],
        material.log.liking[taken],
        np.log(surveyed.lengths[taken]),
        Acts().factors.T[material.log.acts],
        np.log1p(depths),
    )
    return np.column_stack(columns)
