import numpy as np
import pytest

from nextact_models.abstraction.acts import Acts
from nextact_models.abstraction.features import ByFeatures
from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.dialogue.training import NothingToLearn
from nextact_models.text.encoder import static_encoder
from nextact_models.text.reading import Reading


def given(**features):
    return Situation([], [Candidate("Hi")], features)


def test_the_papers_abstraction_has_sixty_states_of_three_factors():
    acts = Acts()
    assert len(set(acts.names)) == 60
    assert acts.factors.shape == (10 + 3 + 2, 60)
    assert np.unique(acts.factors, axis=1).sum(axis=0).tolist() == [3] * 60
    said = [Situation([Message("user", "Goodbye, see you later")], [Candidate("Bye")])]
    (state,) = acts.classify(Reading(said, static_encoder()))
    assert acts.names[state].startswith("goodbye/")


def test_named_features_make_a_state_for_each_common_combination():
    log = [given(intent=("refund", "track")[n % 2], amount=n, noise=n) for n in range(40)]
    log += [given(intent="ada@example.com", amount=1)] * 5
    abstraction = ByFeatures.of(["intent", "amount"], log, np.arange(45).clip(max=40))
    asked = [given(intent="refund", amount=1e9), given(intent="track", amount=-1), log[-1], given()]
    assert [abstraction.names[state] for state in abstraction.assign(asked)] == [
        "intent=refund/amount>=28",
        "intent=track/amount<6",
        "other",
        "other",
    ]


def test_a_feature_that_was_never_logged_is_refused_by_name():
    with pytest.raises(NothingToLearn, match="'intnet'"):
        ByFeatures.of(["intnet"], [given(intent="refund")], np.arange(1))
