"""The REINFORCE Critic policy (Serban et al., 2018, eq. 45).

    r = 0 if the user's answer is negative, else g(s, a)

It is REINFORCE with the bagged model's prediction for the score, so unrated dialogues teach it too.
"""

from collections.abc import Generator

from nextact_models.algorithms.bottleneck import by_labels
from nextact_models.algorithms.material import Fitted, Material, mapped
from nextact_models.algorithms.ratings import Scores, predict_scores
from nextact_models.algorithms.reinforce import ascend
from nextact_models.algorithms.survey import survey


def reinforce_critic(material: Material) -> Generator[float, None, Fitted]:
    if material.yardstick.labels_only:
        return by_labels(material)
    surveyed = yield from mapped(survey(material), lambda done: done / 2)
    predicted = predict_scores(material, surveyed, Scores.of(material.log.experience))
    return (yield from mapped(ascend(material, surveyed, predicted), lambda done: (1 + done) / 2))
