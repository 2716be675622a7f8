import numpy as np
import pytest
import torch

from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.policy.network import QNetwork
from nextact_models.policy.weights import SECOND, WIDE
from nextact_models.text import features
from nextact_models.text.features import Featuriser
from nextact_models.text.reading import Reading

BLOCKS = ("state_vectors", "last_words", "reply_cues", "reply_words")
TRANSFORMERS_ONLY = ("reply_details", "reply_sequel")
SITUATIONS = [
    Situation([Message("user", "Hi")], [Candidate("Hello", confidence=0.2), Candidate("Bye")]),
    Situation([], [Candidate(source="search")]),
]
BATCH = Featuriser([*BLOCKS, "reply_identity"])(SITUATIONS)


def network():
    return QNetwork(BLOCKS, torch.Generator().manual_seed(0))


@pytest.mark.parametrize("name", [n for n in features.BLOCKS if n not in TRANSFORMERS_ONLY])
def test_serving_computes_what_training_does(name):
    said = [
        Message("user", "Two red apples?"),
        Message("assistant", "Sure."),
        Message("user", "ok"),
    ]
    offered = [Candidate("Red apples cost more.", features={"n": 2}), Candidate("Try green apples")]
    situations = [*SITUATIONS, Situation(said, offered, {"plan": "free"})]
    trained = QNetwork([name], torch.Generator().manual_seed(0))
    values, _, phi = trained(Featuriser([name])(situations))
    served = trained.frozen()(Reading(situations, trained.encoder))
    np.testing.assert_allclose(served.q, values.detach(), atol=1e-5)
    np.testing.assert_allclose(served.phi, phi.detach(), atol=1e-5)


def test_a_frozen_network_thaws_unchanged():
    torch.testing.assert_close(QNetwork.thawed(network().frozen())(BATCH), network()(BATCH))


def test_the_label_chances_are_the_softmax_of_the_logits():
    output = network()(BATCH)
    torch.testing.assert_close(output.phi[:, SECOND:WIDE], output.logits.softmax(1))


def test_a_grown_network_scores_the_same_until_it_is_trained():
    grown = network().grown(["reply_identity"])
    values = grown(BATCH).values
    torch.testing.assert_close(values, network()(BATCH).values)
    values.sum().backward()
    assert grown.blocks["reply_identity"].grad.any()
