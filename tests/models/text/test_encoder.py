import numpy as np
import pytest

from nextact_models.text.encoder import StaticEncoder, static_encoder
from nextact_models.text.words import TRAITS


@pytest.mark.parametrize(
    "texts",
    [
        ("my parcel never came", "the package did not arrive", "I play the violin"),
        ("荷物が届きません", "荷物はまだ届かない", "明日は晴れるでしょう"),
    ],
)
def test_paraphrases_are_closer_than_unrelated_texts(texts):
    first, paraphrase, unrelated = static_encoder().encode(texts).vectors
    assert first @ paraphrase > first @ unrelated + 0.1


def test_vectors_have_length_one_and_an_empty_text_has_none():
    vectors = static_encoder().encode(["Hello", "", "สวัสดี"]).vectors
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 0, 1], abs=1e-5)


def test_traits_are_counted_for_each_text():
    counts = static_encoder().encode(["No, not you?", "Thanks"]).counts
    assert counts[:, TRAITS.index("negation")].tolist() == [2, 0]
    assert counts[:, TRAITS.index("word")].tolist() == [3, 1]


def test_a_word_cache_that_overflows_changes_nothing():
    shared = static_encoder()
    small = StaticEncoder(shared._tokenizer, shared._table, capacity=8)
    for count in (3, 5, 100, 2, 700, 4):
        texts = [f"Word{count}x{each} again" for each in range(count)]
        got, wanted = small.encode(texts), shared.encode(texts)
        for field in ("vectors", "counts", "words", "traits", "offsets"):
            np.testing.assert_array_equal(getattr(got, field), getattr(wanted, field))


@pytest.mark.parametrize(
    "words",
    [("荷", "鯨", "が", "か"), ("посылка", "скрипка", "택배", "طرد"), ("😀", "😡", "ก", "ั")],
)
def test_words_of_other_scripts_each_have_a_vector_of_their_own(words):
    vectors = static_encoder().encode(words).vectors
    assert vectors @ vectors.T == pytest.approx(np.eye(4), abs=0.5)


def test_case_and_accents_do_not_change_a_words_vector():
    first, second = static_encoder().encode(["Llegó", "llego"]).vectors
    assert first @ second == pytest.approx(1)
