"""Real Chromium, and logs for it to show."""

import io
import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from nextact_service.logs.importing import import_dialogues

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    """Playwright runs an event loop in this thread, so it must not outlive the module."""
    path = shutil.which("chromium")
    assert path, "these tests need chromium on the PATH"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def tab(browser):
    """Shared by a module's tests, since each new one costs a process."""
    tab = browser.new_page(locale="en-GB")
    tab.set_default_timeout(PATIENCE_MS)
    tab.on("dialog", lambda dialog: dialog.accept())
    return tab


@pytest.fixture
def page(tab, server):
    """`page.visit("policies")` loads a page. Its test fails on any error or refused resource."""
    faults = []

    def note(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def check(request):
        if not request.url.startswith(server.url):
            faults.append(request.url)

    def visit(address):
        tab.goto(f"{server.url}/#/{address}")
        tab.wait_for_selector("main > .page:not([aria-busy]) > *")

    listeners = {"console": note, "pageerror": lambda error: faults.append(error), "request": check}
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.visit = visit
    tab.set_viewport_size({"width": 1280, "height": 800})
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.evaluate("sessionStorage.clear()")
    tab.goto("about:blank")
    assert not faults


@pytest.fixture
def load(database):
    def load(documents):
        lines = "\n".join(map(json.dumps, documents)).encode()
        report = import_dialogues(database, io.BufferedReader(io.BytesIO(lines)))
        assert not report.rejected, report

    return load
