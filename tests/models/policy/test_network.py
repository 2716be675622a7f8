import numpy as np
import torch

from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.policy.network import QNetwork
from nextact_models.policy.weights import SECOND, WIDE
from nextact_models.text.features import Featuriser

BLOCKS = ("state_vectors", "last_words", "reply_cues", "reply_words")
BATCH = Featuriser([*BLOCKS, "reply_identity"])(
    [
        Situation([Message("user", "Hi")], [Candidate("Hello", confidence=0.2), Candidate("Bye")]),
        Situation([], [Candidate(source="search")]),
    ]
)


def network():
    return QNetwork(BLOCKS, torch.Generator().manual_seed(0))


def test_serving_computes_what_training_does():
    values, _, phi = network()(BATCH)
    for served, trained in zip(network().frozen()(BATCH), (values, phi), strict=True):
        np.testing.assert_allclose(served, trained.detach(), atol=1e-5)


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
