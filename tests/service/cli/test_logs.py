import csv
import gzip
import json

import pytest
from typer.testing import CliRunner

from nextact_service.cli.main import app
from nextact_service.errors import Problem

TABLE = "Chat,Who,Text,Mood\n1,Customer,Hi \x1b[2J,calm\n1,Nora,{},\n"
FLAGS = ["--column", "dialogue_id=Chat", "--column", "role=Who", "--column", "content=Text"]
FLAGS += ["--role", "Nora=assistant"]


@pytest.fixture
def nextact(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "may.csv").write_text(TABLE.format("Hello"))
    (tmp_path / "june.csv.gz").write_bytes(gzip.compress(TABLE.format("Welcome").encode()))
    return lambda *words: CliRunner().invoke(app, words, catch_exceptions=False).stdout


def test_a_dry_run_shows_what_was_understood_and_makes_no_database(nextact, tmp_path):
    shown = nextact("import", "may.csv", "--dry-run", *FLAGS)
    for fact in ("content=Text", "ignored:  Mood", "1 dialogues, 1 turns", "assistant: Hello"):
        assert fact in shown
    assert "\x1b" not in shown
    [seen] = json.loads(nextact("import", "may.csv", "--dry-run", "--json", *FLAGS))["files"]
    assert seen["first"]["messages"][1]["content"] == "Hello"
    assert not (tmp_path / ".nextact").exists()


def test_files_that_number_their_dialogues_alike_are_both_imported_once(nextact):
    command = ["import", "may.csv", "june.csv.gz", *FLAGS]
    assert nextact(*command).startswith("2 imported, 0 duplicates, 0 rejected")
    assert nextact(*command).startswith("0 imported, 2 duplicates, 0 rejected")


def test_labels_typed_into_an_export_are_merged_back(nextact, tmp_path):
    nextact("import", "may.csv", *FLAGS)
    assert nextact("export", "-o", "log.csv") == "1 exported\n"
    with (tmp_path / "log.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    rows[2][rows[0].index("label")] = "4"
    with (tmp_path / "log.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    assert nextact("import", "log.csv").startswith("1 imported")
    assert json.loads(nextact("export"))["messages"][1]["label"] == 4


def test_an_export_from_the_wrong_folder_spoils_no_earlier_one(nextact, tmp_path):
    nextact("import", "may.csv", *FLAGS)
    nextact("export", "-o", "log.jsonl")
    with pytest.raises(Problem, match="check --data-dir"):
        nextact("export", "-o", "log.jsonl", "--data-dir", "mistyped")
    assert "Hello" in (tmp_path / "log.jsonl").read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "may.csv: no column is called `dialogue_id`"),
        (FLAGS[:-2], "1 rejected; the first is may.csv, line 3: role: 'Nora'"),
        (["--column", "Text=content"], "--column takes OURS=THEIRS"),
        (["july.csv", *FLAGS], "july.csv: there is no such file"),
        (["--role", "assistant"], "--role takes THEIRS=OURS"),
        (["--encoding", "zip"], "not a known text encoding"),
    ],
)
def test_a_failure_says_what_to_do(nextact, flags, cause):
    with pytest.raises(Problem, match=cause):
        nextact("import", "may.csv", *flags)


def test_the_log_is_served_as_csv(api):
    api.post("/v1/select", json={"dialogue_id": "as-csv", "candidates": ["=2+2"]})
    answer = api.get("/v1/export", params={"format": "csv"})
    assert answer.headers["content-type"] == "text/csv; charset=utf-8"
    assert '"as-csv","assistant","\'=2+2"' in answer.text
