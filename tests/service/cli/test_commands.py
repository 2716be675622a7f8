import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from benchmarks.server import COMMAND, environment
from benchmarks.speed.logs import write_log
from nextact_service.cli.main import app


@pytest.fixture
def nextact(storage, monkeypatch, tmp_path):
    """Runs a command in this process, and gives the JSON that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=None):
        variables = {f"NEXTACT_{name.upper()}": str(value) for name, value in storage.items()}
        result = CliRunner().invoke(
            app, [*arguments, "--json"], stdin, variables, catch_exceptions=False
        )
        return json.loads(result.stdout)

    return run


def test_a_log_is_imported_trained_on_and_served_with_no_server(nextact, tmp_path):
    assert nextact("import", str(write_log(tmp_path / "log.jsonl", 150, 0)))["rejected"] == 0
    assert nextact("train", "--promote", "always")["version"] == 1
    picked = nextact("select", "-m", "My parcel is late", "-c", "Sorry!", "-c", "Which order?")
    assert (picked["policy"]["version"], picked["logged"]) == (1, False)
    assert picked["abstract_state"]
    assert nextact("policies", "rollback")["live"] == 0
    assert nextact("policies", "promote", "default", "1")["live"] == 1


def test_a_request_on_standard_input_is_logged(nextact):
    request = json.dumps({"dialogue_id": "d", "candidates": ["a", "b"]})
    assert [nextact("select", stdin=request)["turn"] for _ in range(2)] == [0, 1]


@pytest.mark.parametrize("place", [1, 2])
def test_shared_options_come_before_or_after_a_subcommand(place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = ["policies", "show"]
    words[place:place] = ["--data-dir", "here", "--json"]
    assert json.loads(CliRunner().invoke(app, words).stdout)["name"] == "default"
    assert [path.name for path in tmp_path.iterdir()] == ["here"]


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["import", "missing.jsonl"], {}, "missing.jsonl"),
        (["policies", "show", "nobody"], {}, "nobody"),
        (["policies"], {"idle_minutes": "soon"}, "NEXTACT_IDLE_MINUTES"),
    ],
)
def test_a_failure_is_one_line(arguments, settings, cause, tmp_path):
    done = subprocess.run(
        [*COMMAND, *arguments], cwd=tmp_path, env=environment(**settings), capture_output=True
    )
    [line] = done.stderr.decode().splitlines()
    assert done.returncode == 1
    assert cause in line


def test_commands_start_without_the_heavy_libraries():
    code = "import sys, nextact_service.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert not {"torch", "numba", "scipy", "sklearn", "fastapi"} & set(loaded.decode().split())
