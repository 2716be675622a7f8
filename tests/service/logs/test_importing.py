import gzip
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextact_service.errors import Invalid, TooLarge
from nextact_service.input.parsing import MAX_BYTES
from nextact_service.logs.browsing import read_dialogue
from nextact_service.logs.documents import LoggedMessage
from nextact_service.logs.erasing import erase_user
from nextact_service.logs.exporting import export
from nextact_service.logs.importing import Found, import_dialogues, import_found
from nextact_storage.log.appending import Judgement, append
from nextact_storage.log.erasing import dialogues_before
from nextact_storage.log.events import Feedback

HI = {"role": "user", "content": "Hi"}
HELLO = {"role": "assistant", "content": "Hello"}
CHOICE = {"role": "assistant", "content": "a", "candidates": ["a", "b"]}


def load(database, *lines):
    data = b"\n".join(
        each if isinstance(each, bytes) else json.dumps(each).encode() for each in lines
    )
    return import_dialogues(database, io.BufferedReader(io.BytesIO(data)))


def counts(report):
    return report.imported, report.duplicates, report.rejected


def dialogue(*messages, **fields):
    return {"id": "d", "messages": list(messages), **fields}


def test_a_bad_line_is_named_and_the_rest_is_imported(database):
    bad = {
        b"{nope": "not JSON",
        b'{"messages": [{"role": "user", "content": "\xe9"}]}': "not UTF-8",
        b"[" * 100 + b"]" * 100: "nested",
        b'{"messages": [], "ratng": 4}': "ratng: is not a known field",
        b'{"messages": [], "rating": NaN}': "rating",
        b'{"conversations": []}': "messages: is required",
        b'{"messages": [{"role": "assistant", "lable": 4}]}': 'did you mean "label"',
        b'{"messages": [{"role": "user", "label": 4}]}': "only an assistant's",
        b'{"messages": [{"role": "assistant", "candidates": ["a"], "sent": 1}]}': "sent",
    }
    report = load(database, dialogue(HI), b"", *bad, {"messages": [HI, HELLO]})
    assert counts(report) == (2, 0, len(bad))
    for line, (error, cause) in enumerate(zip(report.errors, bad.values(), strict=True), 3):
        assert (error.line, cause in error.detail) == (line, True), error


def test_importing_twice_adds_nothing_with_ids_or_without(database):
    lines = [dialogue(HI, CHOICE, HI, rating=4), {"messages": [HI, HELLO | {"reward": 1}]}]
    assert counts(load(database, *lines, *lines)) == (3, 1, 0)  # Without an id, it happened twice.
    before = list(export(database))
    assert counts(load(database, *lines, *lines)) == (0, 4, 0)
    assert list(export(database)) == before


def test_new_turns_and_feedback_merge_into_what_one_import_would_give(database):
    labelled = CHOICE | {"label": 4, "reward": 2, "candidates": ["a", {"text": "b", "label": 1}]}
    stages = [
        dialogue(HI, ended=False),
        dialogue(HI, CHOICE, ended=False),
        dialogue(HI, labelled, HI),
        dialogue(HI, labelled, HI, HELLO, HELLO, rating=5),
    ]
    assert counts(load(database, *stages[:2])) == (2, 0, 0)
    assert counts(load(database, *stages[2:], stages[-1] | {"id": "whole"})) == (3, 0, 0)
    assert counts(load(database, *stages)) == (0, 4, 0)
    merged, whole = read_dialogue(database, "d"), read_dialogue(database, "whole")
    for message in merged["messages"] + whole["messages"]:
        message.pop("decision_id", None), message.pop("time", None)
    assert merged == whole | {"id": "d"}


def test_any_other_difference_is_that_lines_error(database):
    load(database, dialogue(HI, CHOICE | {"label": 4}, rating=4, user_id="ann"))
    before = list(export(database))
    changes = {
        "messages[0].content": dialogue(HI | {"content": "Hey"}, CHOICE, HI),
        "messages[1].label": dialogue(HI, CHOICE | {"label": 2}, HI),
        "messages[1].candidates": dialogue(HI, CHOICE | {"candidates": ["a", "c"]}),
        "rating": dialogue(HI, rating=1),
        "user_id": dialogue(HI, user_id="bob"),
    }
    report = load(database, *changes.values())
    assert [error.detail.partition(":")[0] for error in report.errors] == list(changes)
    assert list(export(database)) == before


def test_feedback_on_a_dialogue_with_no_turn_yet_waits_for_its_first(database):
    load(database, dialogue(HI, ended=False))
    with database.write() as connection:
        early = Judgement(None, "d", None, 0.0, Feedback(reward=3.0))
        assert append(connection, [early], 0.0) == ["pending"]
    load(database, dialogue(HI, HELLO))
    assert read_dialogue(database, "d")["messages"][1]["reward"] == 3


def test_a_user_that_a_later_import_names_can_be_erased(database):
    lines = [dialogue(HI, HELLO), *[dialogue(HI, HELLO, user_id="ann")] * 2]
    assert counts(load(database, *lines)) == (2, 1, 0)
    assert erase_user(database, "ann", 0.0) == 1


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00+05:00", "9999-12-31T23:59:59.999999"])
def test_a_time_that_could_not_be_exported_is_refused(database, time):
    [error] = load(database, dialogue(HI, HELLO | {"time": time})).errors
    assert error.detail.startswith("messages[1].time: must lie in the years")


def test_a_dialogue_is_as_old_as_its_messages_whether_or_not_it_is_rated(database):
    old = {"time": "2020-01-01T00:00:00"}
    load(
        database,
        dialogue(HI, HELLO | old, id="plain"),
        dialogue(HI, HELLO, HI | old, HELLO, HI, id="rated", rating=5),
        dialogue(HI, HELLO, id="undated"),
    )
    with database.read() as connection:
        assert dialogues_before(connection, 1.6e9) == ["plain", "rated"]


def test_a_decision_id_belongs_to_one_turn(database):
    turn = HELLO | {"decision_id": "t"}
    report = load(database, dialogue(turn), dialogue(turn, id="other"))
    assert counts(report) == (1, 0, 1)
    assert "belongs to another turn" in report.errors[0].detail


def test_other_tools_dialogues_that_share_an_id_are_all_kept_once(database):
    replies = {n: HELLO | {"content": f"reply {n}"} for n in (1, 2, 3)}
    found = [Found(n, dialogue(HI, reply), foreign=True) for n, reply in replies.items()]
    assert counts(import_found(database, found[:2])) == (2, 0, 0)
    assert counts(import_found(database, found[::-1])) == (1, 2, 0)
    assert read_dialogue(database, "d")["messages"][1]["content"] == "reply 1"
    assert len(list(export(database))) == 3


def test_what_came_before_a_broken_stream_is_kept(database):
    lines = "".join(json.dumps(dialogue(HI, HELLO, id=n)) + "\n" for n in range(2_000))
    with pytest.raises(Invalid, match="gzip") as caught:
        load(database, gzip.compress(lines.encode())[:-200])
    assert len(list(export(database))) == caught.value.extensions["imported"] > 1_000


def test_a_line_past_the_limit_is_refused_however_well_it_is_compressed(database):
    with pytest.raises(TooLarge, match="line 1"):
        load(database, gzip.compress(b"x" * (MAX_BYTES + 1), 1))


VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 3, -1, 0.5, 1e300, 10**30, "", "a", "up", "\0", "\ud800"])
    | st.sampled_from(["0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59.999999", "2024-05-01"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["text", "name", "role", "label", "version"]), inner)
    ),
    max_leaves=3,
)
ODD = st.dictionaries(st.sampled_from(sorted(LoggedMessage.__annotations__)), VALUES, max_size=2)


def test_whatever_is_accepted_can_be_exported_and_imported_again(database):
    lines = []

    @settings(max_examples=300)
    @given(st.sampled_from([HELLO, CHOICE, HI, {"role": "assistant"}]), ODD)
    def draw(message, odd):
        lines.append({"messages": [HI, message | odd]})

    draw()
    report = load(database, *lines)
    assert min(report.imported, report.rejected) > 20
    assert counts(load(database, *export(database))) == (0, report.imported, 0)
    assert load(database, *lines).imported == 0
