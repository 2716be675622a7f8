import numpy as np
import pytest

from nextact_models.text.encoder import static_encoder
from nextact_models.text.speech import ACTS, SENTIMENTS, describe


def heard(text):
    acts, sentiments, generic = describe(static_encoder().encode([text]), np.array([0]))
    return ACTS[acts[0]], SENTIMENTS[sentiments[0]], generic[0]


@pytest.mark.parametrize(
    ("text", "act"),
    [
        ("Yes, exactly", "accept"),
        ("No way", "reject"),
        ("Please tell me a story", "request"),
        ("The president will lose the election", "politics"),
        ("What is the tallest mountain?", "generic_question"),
        ("Do you have any sisters?", "personal_question"),
        ("My parcel came on Tuesday", "statement"),
        ("Hello there", "greeting"),
        ("Bye for now", "goodbye"),
        ("", "other"),
    ],
)
def test_each_act_is_recognised(text, act):
    assert heard(text)[0] == act


def test_sentiment_tells_joy_from_grief():
    assert heard("I love it, that is wonderful!")[1] == "positive"
    assert heard("That is terrible and so sad.")[1] == "negative"


def test_an_utterance_of_stop_words_alone_is_generic():
    assert heard("I don't know about that.")[2]
    assert not heard("I don't know about trains.")[2]
