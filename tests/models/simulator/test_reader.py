import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.simulator.reader import Reader
from nextact_models.simulator.terms import terms_of
from nextact_models.simulator.vocabulary import Scales
from nextact_models.text.encoder import static_encoder
from nextact_models.text.reading import Reading

TEXTS = ("I want red.", "Not blue, red!", "The red one?", "", "red red red", "。、赤", "a.b.c.d")


def reading(*situations):
    return Reading(situations, static_encoder())


def chat(*texts, replies=("Fine.",), features=None):
    messages = [Message(("user", "assistant")[n % 2], text) for n, text in enumerate(texts)]
    return Situation(messages, [Candidate(text) for text in replies], features)


def reply_terms(situation):
    read = reading(situation)
    rows, keys = terms_of(read.encoded, read.layout)
    return set(keys[rows == 0].tolist())


@pytest.fixture(scope="module")
def reader():
    sample = [
        chat(said, own, said, replies=TEXTS, features={"size": 10.0**n, "tier": "gold"})
        for said in TEXTS
        for n, own in enumerate(TEXTS)
    ]
    return Reader.of(reading(*sample))


def matrices(reader, *situations):
    read = reading(*situations)
    return [
        each.to_scipy().toarray() for each in reader.read(read, np.zeros(read.size, np.float32))
    ]


def test_repeating_a_wish_is_one_term_whatever_was_wished():
    def echo(said, reply):
        return reply_terms(chat(said, replies=[reply])) - reply_terms(chat("Hi", replies=[reply]))

    assert len(echo("I want red", "The red one")) == 1
    assert echo("I want red", "The red one") == echo("I want blue", "The blue one")
    assert echo("I want red", "The red one") != echo("Anything except red", "The red one")


def test_a_reply_that_was_already_sent_is_marked():
    again, fresh = (reply_terms(chat("Hi", own, "Well?")) for own in ("Fine.", "Hello."))
    assert len(again - fresh) == 1


def test_a_state_depends_on_earlier_turns_and_on_features(reader):
    states, _ = matrices(
        reader,
        chat(TEXTS[0], "", "Okay", features={"size": 5}),
        chat(TEXTS[1], "", "Okay", features={"size": 5}),
        chat(TEXTS[0], "", "Okay", features={"size": 5000}),
    )
    assert len(np.unique(states, axis=0)) == 3


texts = st.sampled_from(TEXTS) | st.text(max_size=12)
situations = st.builds(
    Situation,
    st.lists(
        st.builds(
            Message, st.sampled_from(["user", "assistant", "system"]), texts, st.none() | texts
        ),
        max_size=5,
    ),
    st.lists(st.builds(Candidate, st.none() | texts, st.none() | texts), min_size=1, max_size=3),
    st.dictionaries(st.sampled_from(["size", "tier"]), st.floats(allow_nan=False) | texts),
)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(situations, min_size=2, max_size=3))
def test_any_situation_reads_the_same_alone_and_in_a_batch(reader, batch):
    alone = zip(*(matrices(reader, each) for each in batch), strict=True)
    for together, parts in zip(matrices(reader, *batch), alone, strict=True):
        assert np.isfinite(together).all()
        assert np.allclose(together, np.concatenate(parts), atol=1e-5)


def test_a_number_that_never_varied_says_nothing():
    one = np.zeros(1, np.int64)
    scales = Scales.of(np.zeros(9, np.int64), np.full(9, 2, np.float32))
    assert not scales.place(one, one, np.array([5], np.float32), 1).weights.any()


def test_a_value_that_most_turns_have_leaves_knots_for_the_others():
    values = np.concatenate((np.zeros(900), np.linspace(0.1, 1, 300))).astype(np.float32)
    knots = Scales.of(np.zeros(len(values), np.int64), values).knots[0]
    assert np.diff(knots).max() < 0.25


def test_a_few_wild_values_do_not_stretch_the_last_ramp():
    values = np.append(np.arange(3000) % 10, [1e6, 2e6, 3e6]).astype(np.float32)
    assert Scales.of(np.zeros(len(values), np.int64), values).knots[0, -1] == 9
