"""A server with keys and an empty log, in Chromium."""

import pytest
from playwright.sync_api import expect

from benchmarks.server import running

ADMIN, SERVING = "admin-ключ", "serving-key"


@pytest.fixture(scope="module")
def server():
    with running(["--no-worker"], admin_key=ADMIN, api_key=SERVING) as server:
        yield server


def enter(page, key):
    page.get_by_label("Admin key").fill(key)
    page.keyboard.press("Enter")


def test_the_files_need_no_key_and_the_data_does(server):
    shell = server.client.get("/")
    assert "default-src 'none'" in shell.headers["content-security-policy"]
    assert server.client.get("/static/app.js").headers["content-type"].startswith("text/javascript")
    for route in ("dashboard/overview", "dashboard/labelling", "decisions/a/explanation"):
        assert server.client.get(f"/v1/{route}").status_code == 401
        serving = {"Authorization": f"Bearer {SERVING}"}
        assert server.client.get(f"/v1/{route}", headers=serving).status_code == 403


@pytest.mark.parametrize("name", ["missing.js", "..%2Froutes.py", "pages", "%00"])
def test_nothing_but_the_dashboards_files_is_served(server, name):
    assert server.client.get(f"/static/{name}").status_code == 404


def test_it_asks_for_the_admin_key_until_it_gets_it_and_can_forget_it(page):
    page.visit("policies")
    enter(page, "wrong")
    expect(page.get_by_text("That is not the admin key")).to_be_visible()
    enter(page, SERVING)
    expect(page.get_by_text("can only select and give feedback")).to_be_visible()
    enter(page, ADMIN)
    expect(page.get_by_role("heading", name="Policies")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="Policies")).to_be_visible()
    page.get_by_role("button", name="Forget the key").click()
    expect(page.get_by_label("Admin key")).to_be_visible()


def test_every_empty_page_says_what_to_do_next(page):
    page.visit("overview")
    enter(page, ADMIN)
    advice = {
        "Overview": ("No dialogues yet", "nextact import"),
        "Dialogues": ("No dialogues yet", "Bearer $NEXTACT_ADMIN_KEY"),
        "Labelling": ("Nothing to label yet", "/v1/select"),
        "Policies": ("No report yet", "press Train"),
        "Experiments": ("No experiments yet", "Start one below"),
    }
    for name, (title, step) in advice.items():
        page.get_by_role("navigation").get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
        expect(page.locator(".empty", has_text=title)).to_contain_text(step)
