import gzip
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextact_service import feedback, selecting
from nextact_service.api.bodies import encode
from nextact_service.errors import Invalid, Problem, TooLarge
from nextact_service.experiments.routing import Route
from nextact_service.input.parsing import MAX_BYTES, inflate, parse_json, validate
from nextact_storage.log import events

ANY_TEXT = st.text(st.characters(exclude_categories=()), max_size=6)
NAMES = ["role", "content", "text", "source", "features", "payload", "cost", "tool_calls", "name"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | ANY_TEXT,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*NAMES, "function"]) | ANY_TEXT, inner, max_size=3)
    ),
    max_leaves=8,
)


def some_of(names, **required):
    return st.fixed_dictionaries(required, optional=dict.fromkeys(names, JSON))


def read(model, value):
    return validate(model, parse_json(json.dumps(value).encode()))


@given(st.binary(max_size=40), st.sampled_from([b"", b"\x1f\x8b\x08", b'{"a":', b"\xff\xfe"]))
def test_any_bytes_are_read_or_refused_with_a_cause(data, start):
    try:
        value = parse_json(inflate(start + data))
    except Problem as problem:
        cause = problem.detail
    else:
        cause = json.dumps(value)
    assert cause


@given(
    st.lists(some_of(["content", "tool_calls"], role=st.just("user")), max_size=2),
    st.lists(ANY_TEXT | some_of(["payload"], text=ANY_TEXT) | JSON, max_size=2),
    st.none() | st.dictionaries(ANY_TEXT, JSON, max_size=2),
)
def test_any_select_that_is_accepted_can_be_stored_and_answered(messages, candidates, features):
    fields = {"messages": messages, "candidates": [*candidates, "ok"], "features": features}
    with suppress(Invalid):
        request = read(selecting.SelectRequest, fields)
        question = selecting.ask(request, ("1", "d"), selecting.unavailable(None), Route())
        [decision] = selecting.decide([question], 0.0)
        decision.decided.messages = question.messages
        stored = events.encode(decision.decided)
        assert events.decode("turn", stored) == decision.decided
        assert json.loads(encode(selecting.answer(question, decision, None)))["logged"] is False


@given(some_of(["label", "reward", "text", "sent"], decision_id=ANY_TEXT | st.integers()))
def test_any_feedback_that_is_accepted_can_be_stored(fields):
    with suppress(Invalid):
        judged = feedback.judge(read(feedback.FeedbackRequest, fields), 0.0).feedback
        assert events.decode("feedback", events.encode(judged)) == judged


@pytest.mark.parametrize("depth", [65, 100_000])
def test_deep_nesting_is_refused(depth):
    assert parse_json(b"[" * 64 + b"]" * 64)
    with pytest.raises(Invalid, match="64 levels"):
        parse_json(b"[" * depth + b"]" * depth)


def test_a_gzip_bomb_is_refused():
    with pytest.raises(TooLarge):
        inflate(gzip.compress(b" " * (MAX_BYTES + 1), 1))


def test_a_byte_order_mark_is_no_error():
    assert parse_json(b'\xef\xbb\xbf{"a": 1}') == {"a": 1}
