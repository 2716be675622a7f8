import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.text.arrays import Bags
from nextact_models.text.encoder import static_encoder
from nextact_models.text.features import BLOCKS, Featuriser
from nextact_models.text.fluency import fluency, shipped_counts
from nextact_models.text.overlap import overlaps
from nextact_models.text.reading import Reading

# The two that are left out need a transformer.
FEATURISER = Featuriser(name for name in BLOCKS if name not in ("reply_sequel", "reply_details"))

texts = st.text(max_size=30) | st.lists(st.sampled_from(["red", "the", "?", "荷"])).map(" ".join)
numbers = st.floats(allow_nan=False, allow_infinity=False)
features = st.none() | st.dictionaries(texts, numbers | texts | st.booleans(), max_size=2)
messages = st.builds(Message, st.sampled_from(["user", "assistant", "system", "tool"]), texts)
candidates = st.builds(
    Candidate, st.none() | texts, st.none() | texts, st.none() | numbers, features=features
)
situations = st.builds(
    Situation,
    st.lists(messages, max_size=5),
    st.lists(candidates, min_size=1, max_size=4),
    features,
)


def rows_of(batch, name):
    matrix = batch.blocks[name]
    return matrix.to_scipy().toarray() if isinstance(matrix, Bags) else matrix


def reading(replies, *said):
    history = [Message(*each.split(": ")) for each in said]
    return Reading([Situation(history, [Candidate(each) for each in replies])], static_encoder())


@settings(derandomize=True, deadline=None, max_examples=50, phases=[Phase.generate])
@given(st.lists(situations, min_size=2, max_size=3))
def test_a_situations_features_are_finite_and_do_not_depend_on_its_batch(batch):
    together = FEATURISER(batch)
    for index, situation in enumerate(batch):
        taken, alone = together.take(np.array([index])), FEATURISER([situation])
        np.testing.assert_array_equal(taken.confidence, alone.confidence)
        for name in FEATURISER.blocks:
            rows = rows_of(alone, name)
            assert rows.shape[1] == BLOCKS[name].width
            assert np.isfinite(rows).all()
            np.testing.assert_allclose(rows_of(taken, name), rows, atol=1e-4)


def test_overlap_tells_who_said_a_word_before():
    said = ("user: plums", "assistant: pears", "user: apples")
    read = reading(["apples", "plums", "pears", "figs figs figs", "figs"], *said)
    shares = overlaps(read.encoded, read.layout)
    assert shares[:, :4].tolist() == [*(np.eye(4) / 2).tolist(), [0, 0, 0, 0]]


def test_shuffled_words_are_less_fluent():
    read = reading(["what do you like to do", "do to what like do you"])
    ordered, shuffled = fluency(read.encoded, read.layout, shipped_counts())
    assert ordered[0] == pytest.approx(shuffled[0])
    assert ordered[1] > shuffled[1] + 1


def test_a_system_prompt_is_the_last_message_only_until_the_user_speaks():
    assert reading(["a"], "system: s").recent[0, 0] == 1
    assert reading(["a"], "user: u", "system: s").recent[0, 0] == 1


@pytest.mark.parametrize(
    ("block", "pair"),
    [
        ("reply_words", ("dog bites man", "man bites dog")),
        ("reply_words", ("赤いのです", "青いのです")),
        ("reply_identity", ("the red one", "the blue one")),
        ("reply_style", ("fine, thanks.", "fine , thanks .")),
    ],
)
def test_replies_that_barely_differ_are_separable(block, pair):
    first, second = rows_of(FEATURISER([Situation([], [*map(Candidate, pair)])]), block)
    assert np.abs(first - second).sum() > 0.5


def test_the_words_read_do_not_grow_with_a_huge_history():
    def words(repeats):
        return len(reading(["ok"], *[f"user: {'some words ' * repeats}"] * 32).encoded.words)

    assert words(50_000) == words(500)


def test_percentages_and_fractions_are_the_same_confidence():
    def gaps(*confidences):
        offered = [Candidate("a", confidence=each) for each in confidences]
        return FEATURISER([Situation([], offered)]).confidence

    assert [*gaps(100, 40), *gaps(1, 0.4)] == pytest.approx([0, -0.6, 0, -0.6])
