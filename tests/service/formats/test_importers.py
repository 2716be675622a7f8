import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextact_models.dialogue.situation import Message
from nextact_service.formats.format import known_formats


def user(text):
    return {"role": "user", "content": text}


def bot(text):
    return {"role": "assistant", "content": text}


def human(text):
    return {"from": "human", "value": text}


def gpt(text):
    return {"from": "gpt", "value": text}


CALL = {"id": "1", "type": "function", "function": {"name": "track", "arguments": "{}"}}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
TOOL_USE = {
    "openai": {
        "model": "m",
        "messages": [
            user([{"type": "text", "text": "Where is it?"}, IMAGE]),
            bot(None) | {"tool_calls": [CALL], "refusal": None, "audio": None},
            {"role": "tool", "content": "Oslo", "tool_call_id": "1"},
            bot("In Oslo") | {"weight": 1},
        ],
    },
    "sharegpt": {
        "model": "m",
        "conversations": [
            human("Where is it?"),
            {"from": "function_call", "value": '{"name": "track", "arguments": {}}'},
            {"from": "observation", "value": "Oslo"},
            gpt("In Oslo"),
        ],
    },
}


@pytest.mark.parametrize("name", TOOL_USE)
def test_a_tool_call_is_a_message_named_for_its_tool(read, name):
    seen = read([TOOL_USE[name]])
    [turn] = seen.dialogues[0].turns
    assert turn.situation.messages == [
        Message("user", "Where is it?"),
        Message("assistant", "", "track"),
        Message("tool", "Oslo"),
    ]
    assert turn.situation.candidates[turn.sent].text == "In Oslo"
    assert (seen.reading.formats, seen.reading.ignored) == ({name: 1}, {"model"})


@pytest.mark.parametrize(
    "record",
    [
        {"prompt": "Q", "chosen": "good", "rejected": "bad"},
        {"Prompt": "Q", "Chosen": "good", "Rejected": "bad", "messages": None},
        {"question": "Q", "system": "", "chosen": "good", "rejected": "bad"},
        {"instruction": "Q", "input": "", "chosen": "good", "rejected": "bad"},
        {"conversations": [human("Q")], "chosen": gpt("good"), "rejected": gpt("bad")},
        {"prompt": [user("Q")], "chosen": [bot("good")], "rejected": [bot("bad")]},
        {"chosen": [user("Q"), bot("good")], "rejected": [user("Q"), bot("bad")]},
        {
            "prompt": "Q",
            "chosen": [user("Q"), bot("good")],
            "rejected": [user("Q"), bot("bad")],
            "messages": [user("Q"), bot("good")],
        },
        {"chosen": "\n\nHuman: Q\n\nAssistant: good", "rejected": "\n\nHuman: Q\n\nAssistant: bad"},
        {
            "input": {"messages": [user("Q")]},
            "preferred_output": [bot("good")],
            "non_preferred_output": [bot("bad")],
        },
    ],
)
def test_a_pair_is_a_context_with_two_labelled_candidates(read, record):
    [turn] = read([record]).dialogues[0].turns
    assert turn.situation.messages == [Message("user", "Q")]
    assert [each.text for each in turn.situation.candidates] == ["good", "bad"]
    assert (turn.labels, turn.sent) == ({0: 5, 1: 1}, None)


@pytest.mark.parametrize("prompt", [None, "Q", [bot("Hi"), user("Q")]])
def test_a_conversation_that_both_sides_repeat_is_read_once(read, prompt):
    start = [bot("Hi"), user("Q")]
    pair = {"prompt": prompt, "chosen": [*start, bot("good")], "rejected": [*start, bot("bad")]}
    assert read([pair]).said == [[("assistant", "Hi"), ("user", "Q"), ("assistant", None)]]


@pytest.mark.parametrize(
    ("record", "label"),
    [
        ({"messages": [user("Q"), bot("A")], "label": True}, 5),
        ({"messages": [user("Q"), bot("A")], "label": False}, 1),
        ({"conversations": [human("Q"), gpt("A")], "kto_tag": "False"}, 1),
        ({"prompt": "Q", "completion": "A", "label": True}, 5),
        ({"prompt": [user("Q")], "completion": [bot("A")], "label": False}, 1),
    ],
)
def test_a_kto_verdict_labels_the_last_reply(read, record, label):
    seen = read([record])
    assert seen.said == [[("user", "Q"), ("assistant", "A")]]
    assert seen.dialogues[0].turns[0].labels == {0: label}


def tracker(*events):
    fields = [{"event": kind, "text": word, "name": word} for kind, _, word in map(split, events)]
    stamped = [each | {"timestamp": 1.7e9 + n} for n, each in enumerate(fields)]
    return {"sender_id": "ann", "events": stamped}


def split(event):
    return event.partition(" ")


def test_a_tracker_is_split_into_sessions_less_what_was_taken_back(read):
    events = tracker(
        *("action action_session_start", "session_started", "action action_listen"),
        *("user hi", "slot name", "action utter_greet", "bot Hello", "action action_listen"),
        *("user blah", "action action_default_fallback", "bot Sorry?", "rewind"),
        *("user track", "action utter_bye", "bot Bye", "undo", "action look_up"),
        *("action utter_where", "bot In Oslo", "restart", "user again", "session_started"),
    )
    seen = read([{"_id": "x", "tracker": events}])
    assert seen.said == read(events).said
    first = [("user", "hi"), ("assistant", "Hello"), ("user", "track"), ("assistant", None)]
    assert seen.said == [[*first, ("assistant", "In Oslo")], [("user", "again")]]
    turns = seen.dialogues[0].turns
    assert [turn.situation.candidates[0].source for turn in turns] == ["utter_greet", "utter_where"]
    assert (turns[0].time, turns[0].probability, turns[0].offered) == (1.7e9 + 6, None, False)
    assert len({each.id for each in seen.dialogues}) == 2
    assert {each.user_id for each in seen.dialogues} == {"ann"}


def test_speakers_are_known_by_their_usual_names_or_by_a_hint(read):
    said = [[("user", "Q"), ("assistant", "A")]]
    assert read([{"role": "Human", "content": "Q"}, {"role": "BOT", "content": "A"}]).said == said
    odd = [{"conversations": [human("Q"), {"from": "Bing", "value": "A"}]}]
    assert "--role 'bing=assistant'" in read(odd).errors[0][1]
    assert read(odd, roles={"bing": "assistant"}).said == said


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"text": "hi", "act": "greeting"}, "no known format"),
        ({"messages": [user("Q")], "ratting": 4}, 'did you mean "rating"'),
        ({"messages": [user("Q"), bot("A")], "label": 1}, "label: must be true or false"),
        ({"messages": [user("Q")], "label": True}, "must be the assistant's"),
        ({"prompt": "Q", "chosen": "same", "rejected": "same"}, "no reply that differs"),
        ({"prompt": "Q", "chosen": 1, "rejected": 0}, "chosen: must be a message"),
        ({"conversations": [human("Q"), "A"]}, "conversations[1]: must be a message"),
        ({"sender_id": "a", "events": [{"text": "hi"}]}, "events[0].event: is required"),
        ({"conversations": [{"from": "Ann", "value": "Q"}, gpt("A")]}, "'ann' is not known"),
        ({"messages": [{"role": "user", "utterance": "Q"}]}, "it has role, utterance"),
        (7, "must be a JSON object"),
    ],
)
def test_a_record_that_cannot_be_read_is_rejected_with_its_cause(read, record, cause):
    seen = read([{"messages": [user("Q")]}, record])
    assert len(seen.dialogues) == 1
    assert cause in seen.errors[0][1]


WORDS = ["", "a", "user", "assistant", "gpt", "bot", "action", "rewind", "function_call", "\ud800"]
INNER = [
    "role",
    "content",
    "from",
    "value",
    "event",
    "name",
    "text",
    "source",
    "messages",
    "events",
]
VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1e300, "Human: a", "[]", user("a"), bot("b"), *WORDS]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(INNER), inner),
    max_leaves=6,
)
RECORDS = st.one_of(
    st.fixed_dictionaries(
        dict.fromkeys(sorted(shape), VALUES),
        optional=dict.fromkeys(sorted(each.reads & {"prompt", "system", "input", "id"}), VALUES),
    )
    for each in known_formats()
    for shape in each.shapes
)


@settings(max_examples=150)
@given(RECORDS)
def test_no_record_stops_an_import(read, record):
    assert read([record, {"messages": [user("last")]}]).said[-1] == [("user", "last")]
