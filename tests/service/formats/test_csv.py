import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextact_service.errors import Invalid
from nextact_service.formats.cells import escape, unescape
from nextact_service.formats.csv_export import export_csv
from nextact_service.logs.importing import Found, import_found

HEADER = ["dialogue_id", "role", "content", "label", "reward", "rating"]
ROWS = [
    ["007", "user", 'Where, oh where;\nis "it"?', "", "", ""],
    ["007", "assistant", "In Tromsø", "4.5", "-1.5", "4"],
    ["8", "user", "NA", "", "", ""],
    ["8", "assistant", "-", "down", "", ""],
]
TOP = ",".join(HEADER)


def table(rows=ROWS, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return text.getvalue()


def changed(old, new):
    return [[new if cell == old else cell for cell in row] for row in ROWS]


def test_a_row_is_a_message(read):
    first, second = read(table()).dialogues
    assert (first.id, first.rating, first.ended, second.rating) == ("007", 4, True, None)
    assert first.turns[0].situation.messages[0].content == ROWS[0][2]
    assert (first.turns[0].labels, first.turns[0].reward) == ({0: 4.5}, -1.5)
    assert read(table()).said[1] == [("user", "NA"), ("assistant", "-")]
    assert second.turns[0].labels == {0: 1}


VARIANTS = {
    "byte-order mark": "\ufeff" + table(),
    "Windows": table().replace("\n", "\r\n"),
    "old Mac": table(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "tabs": table(delimiter="\t"),
    "bars": table(delimiter="|"),
    "German Excel": "sep=;\n" + table(changed("4.5", "4,5"), delimiter=";").replace("1.5", "1,5"),
    "letter case": table(changed("user", " User"), ["Dialogue ID", *map(str.upper, HEADER[1:])]),
    "other roles": table(changed("assistant", "Agent")),
    "titles": '[Draft] Chats, "May"\n,,,\n\n' + table(),
    "empty rows": table([ROWS[0], [], [""] * 6, *ROWS[1:], [" "]]),
    "repeated header": table([*ROWS[:2], HEADER, *ROWS[2:]]),
    "interleaved": table([ROWS[0], ROWS[2], ROWS[3], ROWS[1]]),
    "other order": table([row[::-1] for row in ROWS], HEADER[::-1]),
    "more columns": table([["web", *row, ""] for row in ROWS], ["source", *HEADER, ""]),
    "short rows": table([ROWS[0][:3], *ROWS[1:]]),
    "words for nothing": table(changed("", "#N/A")),
    "rating on each row": table([[*ROWS[0][:5], "4.0"], *ROWS[1:]]),
    "rating on its own row": table([ROWS[0], ROWS[1][:5], *ROWS[2:], ["007", *[""] * 4, "4"]]),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_way_that_it_was_saved_makes_no_difference(read, variant):
    seen = read(VARIANTS[variant])
    assert (seen.dialogues, seen.errors) == (read(table()).dialogues, [])


def test_flags_map_other_names(read):
    text = table(changed("assistant", "Nora"), ["Chat", "role", "Text", *HEADER[3:]])
    with pytest.raises(Invalid, match=r"has Chat, role, Text.*--column dialogue_id=NAME"):
        read(text)
    columns = {"dialogue_id": "chat", "content": "Text"}
    assert "--role 'Nora=assistant'" in read(text, columns=columns).errors[0][1]
    seen = read(text, columns=columns, roles={"nora": "assistant"})
    assert seen.dialogues == read(table()).dialogues
    with pytest.raises(Invalid, match="no column is called `Stars`"):
        read(table(), columns={"rating": "Stars"})


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,assistant,b,9,,", "label: Input should be less than or equal to 5"),
        ("1,assistant,b,good,,", "label: 'good' is not a plain number"),
        ("1,assistant,b,,inf,", "reward: 'inf' is not a plain number"),
        ('1,assistant,b,,"1,234",', "can be read in two ways"),
        ("1,assistant,b,,,5", "a dialogue has one"),
        ("1,user,b,4,,", "only an assistant's"),
        ("1,,b,,,", "role: is empty"),
        ("1,assistant,yes,,,,of course", "more cells than the header"),
        ("Total,,,,,", "neither a role nor content"),
        (",assistant,b,,,", "dialogue_id: is empty"),
    ],
)
def test_a_bad_row_is_named_by_its_line(read, row, cause):
    seen = read(f'{TOP}\n1,user,"two\nlines",,,4\n{row}\n2,user,fine,,,\n')
    [(line, detail)] = seen.errors
    assert (line, cause in detail) == (4, True), detail
    assert seen.said[-1] == [("user", "fine")]


@pytest.mark.parametrize(
    ("cell", "decimal", "reward"),
    [("1,234", ",", 1.234), ("1,234", ".", 1234), ("1.234,5", None, 1234.5), ("−1e2", None, -100)],
)
def test_the_decimal_mark_can_be_given(read, cell, decimal, reward):
    seen = read(table(changed("-1.5", cell)), decimal=decimal)
    assert seen.dialogues[0].turns[0].reward == reward


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (table().encode("cp1252"), "line 4 is not UTF-8.*--encoding"),
        (f'{TOP}\n1,user,"never closed\n1,bot,b\n', "line 2: not CSV"),
        (f"{TOP},Content\n", "two columns could be `content`"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused_whole(read, content, cause):
    with pytest.raises(Invalid, match=cause):
        read(content)


@given(st.text("'=+-@ \t\r\na", max_size=5))
def test_no_cell_opens_as_a_formula_and_each_comes_back(text):
    assert not escape(text).lstrip(" ").startswith(tuple("=+-@"))
    assert not escape(text).startswith(tuple("\t\r"))
    assert unescape(escape(text)) == text


def test_an_export_keeps_text_as_text_and_numbers_as_numbers(database):
    reply = {"role": "assistant", "content": "+1", "source": "-faq", "reward": -2}
    messages = [{"role": "=role", "content": "=1+1"}, reply]
    import_found(database, [Found(1, {"id": "@d", "user_id": "=u", "messages": messages})])
    text = b"".join(export_csv(database)).decode("utf-8-sig")
    asked, replied = csv.DictReader(io.StringIO(text))
    assert [asked[name] for name in (*HEADER[:3], "user_id")] == ["'@d", "'=role", "'=1+1", "'=u"]
    assert (replied["content"], replied["source"], replied["reward"]) == ("'+1", "'-faq", "-2.0")
