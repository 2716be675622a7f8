from nextact_models.algorithms.pooling import pool_comparisons
from nextact_models.dialogue.history import Turn
from nextact_models.dialogue.situation import Candidate, Message, Situation


def pair(asked, good, bad, sent=None):
    situation = Situation([Message("user", asked)], [Candidate(good), Candidate(bad)])
    return Turn(decision_id="t", situation=situation, sent=sent, labels={0: 5, 1: 1}), good + bad


def test_pairs_about_one_context_become_one_with_each_replys_mean_label():
    other = pair("Why?", "a", "c")
    pairs = [pair("Hi", "a", "b"), other, pair("Hi", "b", "c"), pair("Hi", "a", "c")]
    (pooled, dialogue), apart = pool_comparisons(pairs)
    assert [each.text for each in pooled.situation.candidates] == ["a", "b", "c"]
    assert (pooled.labels, dialogue, apart) == ({0: 5, 1: 3, 2: 1}, "ab", other)


def test_turns_that_really_happened_each_count():
    turns = [pair("Hi", "a", "b", sent=0)] * 3
    assert pool_comparisons(turns) == turns


def test_a_comparison_that_is_made_again_counts_again():
    pairs = [pair("Hi", "a", "b"), pair("Hi", "b", "a"), pair("Hi", "b", "c")]
    assert [turn.labels for turn, _ in pool_comparisons(pairs)] == [
        {0: 5, 1: 3, 2: 1},
        {0: 5, 1: 1},
    ]


def test_a_context_with_very_many_replies_is_pooled_in_parts():
    pooled = pool_comparisons(pair("Hi", f"good {n}", f"bad {n}") for n in range(100))
    assert [len(turn.labels) for turn, _ in pooled] == [64, 64, 64, 8]
