import gzip
import json
from contextlib import suppress
from itertools import chain, repeat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextact_service.errors import Invalid, Problem, TooLarge
from nextact_service.formats.records import json_values

RECORDS = [
    {"conversations": [{"from": "human", "value": f'"é" ] {n}\n'}, {"from": "gpt", "value": "A"}]}
    for n in range(3)
]
LINES = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in RECORDS)
PRETTY = json.dumps(RECORDS, indent=2)
LAYOUTS = {
    "array on one line": json.dumps(RECORDS),
    "indented array": PRETTY,
    "a record a line in an array": "[\n" + LINES.replace("}\n", "},\n") + "]",
    "indented objects in a row": "\n".join(json.dumps(each, indent=1) for each in RECORDS),
    "lists of messages": "\n".join(json.dumps(each["conversations"]) for each in RECORDS),
    "byte-order mark": "\ufeff" + PRETTY,
    "joined files, each with a mark": "".join(f"\ufeff{x}\n" for x in LINES.splitlines()),
    "Windows": LINES.replace("\n", "\r\n"),
    "old Mac": LINES.replace("\n", "\r"),
    "empty lines": "\n" * 80 + PRETTY + "\n \n",
    "gzip": gzip.compress(PRETTY.encode()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_of_json_makes_no_difference(read, layout):
    seen = read(LAYOUTS[layout])
    assert (seen.dialogues, seen.errors) == (read(LINES).dialogues, [])
    assert len(seen.dialogues) == 3


def test_a_bad_first_line_costs_only_that_line(read):
    for first in ('{"messages": [', "My export", "{"):
        seen = read(f"{first}\n{LINES}")
        assert (len(seen.dialogues), [line for line, _ in seen.errors]) == (3, [1])


def test_a_record_in_an_array_is_named_by_its_line(read):
    text = json.dumps([RECORDS[0], {"odd": 1}], indent=1)
    [(line, _)] = read(text).errors
    assert text.splitlines()[line].strip() == '"odd": 1'


def test_another_encoding_is_named_and_can_be_given(read):
    with pytest.raises(Invalid, match="--encoding utf-16"):
        read(LINES.encode("utf-16"))
    assert "not UTF-8" in read(LINES.encode("cp1252")).errors[0][1]
    for encoding in ("utf-16", "cp1252"):
        assert read(LINES.encode(encoding), encoding=encoding).dialogues == read(LINES).dialogues


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PRETTY[:-1], "ends before the array's"),
        (PRETTY[:-9], "ends inside a record"),
        (PRETTY.replace('"from"', "from", 1), "line 5: not JSON"),
        ("[" * 100_000, "nested"),
        (b"PK\x03\x04\x14\x00\x06\x00", "save a workbook as CSV"),
        ("Dear diary", "neither JSON, nor CSV"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_on_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(Invalid, match=cause):
        read(content)


def test_an_array_is_read_as_it_comes():
    values = json_values(chain(["["], repeat('{"a": 1},\n')))
    assert [next(values) for _ in range(2)] == [((1, b'{"a": 1}'), True), ((2, b'{"a": 1}'), False)]


def test_a_record_without_end_is_refused():
    with pytest.raises(TooLarge):
        next(json_values(chain(['[{"a": "'], repeat("x" * 100_000))))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=6,
)


@given(st.lists(JSON, max_size=3), st.sampled_from([None, 1]), st.integers(1, 60))
def test_an_array_gives_its_items_wherever_the_text_is_cut(items, indent, cut):
    text = json.dumps(items, indent=indent)
    pieces = [" " * 70_000 + text[:cut], text[cut:]]
    assert [json.loads(data) for (_, data), _ in json_values(iter(pieces))] == items


TABLE = 'dialogue_id;role;content;label\r\n1;user;"a;""b""";\r\n1;bot;c;4,5\r\n'


@given(
    st.sampled_from([LINES, PRETTY, TABLE]),
    st.lists(st.tuples(st.floats(0, 1), st.sampled_from(list(b'\0\xff\n\r",;[]{}\\1 ')))),
)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(read, text, damage):
    data = bytearray(text.encode())
    for place, byte in damage:
        data[int(place * (len(data) - 1))] = byte
    with suppress(Problem):
        seen = read(bytes(data))
        assert all(detail.encode() and line > 0 for line, detail in seen.errors)
