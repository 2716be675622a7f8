"""The manual's commands work as pasted. `sh` blocks are run; `shell` blocks are only parsed."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from benchmarks.server import environment, running
from benchmarks.speed.logs import write_log
from nextact_service.cli.main import app
from nextact_service.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, *languages):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.S | re.M)
    return [code for language, code in found if language in languages]


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


@pytest.fixture(scope="module")
def server():
    """With no worker, the jobs that the pages queue cost nothing."""
    with running(["--no-worker"]) as started:
        write_log(started.folder / "dialogues.jsonl", 60, seed=0)
        yield started


@each_page([page for page in PAGES if blocks(page, "sh")])
def test_the_commands_work_as_pasted(page, server):
    preamble = [
        f"PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH",
        'curl() { command curl --fail --show-error --noproxy "*" "$@"; }',
    ]
    script = "\n".join(preamble + blocks(page, "sh"))
    script = script.replace("localhost:8000", f"localhost:{server.port}").replace(".venv/bin/", "")
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=server.folder,
        env=environment(**server.settings),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-1000:]


@each_page(PAGES)
def test_the_commands_flags_and_settings_exist(page):
    settings = {f"NEXTACT_{name.upper()}" for name in Settings.model_fields}
    assert set(re.findall(r"NEXTACT_[A-Z_]+", page.read_text())) <= settings | {"NEXTACT_URL"}
    for line in re.findall(r"(?:^|[ /])nextact ([a-z][^|>#\n]*)", "".join(blocks(page, "shell"))):
        words = line.split()
        command = typer.main.get_command(app).commands[words[0]]
        command = getattr(command, "commands", {}).get("".join(words[1:2]), command)
        flags = {flag for each in command.params for flag in each.opts + each.secondary_opts}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= flags


@each_page(PAGES)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
