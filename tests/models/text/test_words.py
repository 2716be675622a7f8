import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextact_models.text.words import LONGEST_TEXT, TRAITS, split, traits_of


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Hi,  where's order-99?", ["Hi", ",", "where's", "order", "-", "99", "?"]),
        ("i do n't know , it ' s fine", ["i", "don't", "know", ",", "it's", "fine"]),
        ("it’s", ["it's"]),
        ("¿Qué tal?", ["¿", "Qué", "tal", "?"]),
        ("荷物です。", ["荷", "物", "で", "す", "。"]),
        ("Привет, мир", ["Привет", ",", "мир"]),
        ("ok👍👍", ["ok", "👍", "👍"]),
        ("a\x00b\ud800", ["a", "b", "?"]),
        (" \n\t", []),
    ],
)
def test_text_of_any_script_splits_into_words(text, words):
    assert split(text) == words


@settings(derandomize=True, deadline=None)
@given(st.text("abZ09 \t\n.,?!:;()-/_&"))
def test_splitting_agrees_with_a_regular_expression(text):
    assert split(text) == re.findall(r"[.,?!:;()/-]|[^\s.,?!:;()/-]+", text)


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_categories=())))
def test_any_text_gives_words_that_have_traits(text):
    assert all(len(traits_of(word)) == len(TRAITS) for word in split(text))


def test_a_huge_text_is_read_at_its_start_and_its_end():
    words = split("first " + "filler " * 100_000 + "last")
    assert (words[0], words[-1]) == ("first", "last")
    assert len(words) < LONGEST_TEXT / 2
