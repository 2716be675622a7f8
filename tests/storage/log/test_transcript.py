from hypothesis import given
from hypothesis import strategies as st

from nextact_models.dialogue.situation import Message
from nextact_storage.log.transcript import Seen, align

MESSAGES = st.builds(Message, st.sampled_from(["user", "assistant"]), st.sampled_from("abc"))


def store(requests):
    """What is stored after these requests, and what each of them reads back as."""
    seen, stored, contexts = Seen(), [], []
    for messages, regenerated in requests:
        aligned = align(Seen.from_bytes(seen.to_bytes()), messages, regenerated=regenerated)
        seen = aligned.seen
        stored += aligned.new
        contexts.append([each for start, stop in seen.spans for each in stored[start:stop]])
    return stored, contexts


def chat(length):
    return [Message("assistant" if n % 2 else "user", f"message {n}") for n in range(length)]


@given(st.lists(st.tuples(st.lists(MESSAGES, max_size=8), st.booleans()), max_size=8))
def test_every_request_reads_back_as_it_was_sent(requests):
    assert store(requests)[1] == [messages for messages, _ in requests]


def test_a_growing_history_is_stored_once():
    assert store([(chat(n), False) for n in range(1, 200, 2)])[0] == chat(199)


def test_a_sliding_tail_is_stored_once():
    assert store([(chat(n)[-5:], False) for n in range(1, 200, 2)])[0] == chat(199)


def test_a_system_prompt_that_changes_costs_only_itself():
    requests = [([Message("system", f"time {n}"), *chat(n)], False) for n in range(1, 100, 2)]
    assert len(store(requests)[0]) == 99 + 50


def test_a_user_who_says_the_same_again_is_heard_again():
    assert len(store([([Message("user", "yes")], False)] * 3)[0]) == 3
