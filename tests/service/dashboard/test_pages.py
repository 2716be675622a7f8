"""A server with a log, a trained version and an experiment, in Chromium."""

import time
from contextlib import closing
from itertools import islice
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from benchmarks.server import running, wait_for
from nextact_service import jobs
from nextact_service.demo import trial
from nextact_service.settings import Settings
from nextact_service.training.work import work
from nextact_storage import jobs as store

MARKUP = "<img src=x onerror=alert(1)><b id=planted>"


@pytest.fixture(scope="module")
def server():
    with running(["--no-worker"]) as server:
        trial.start(server.client)
        list(islice(trial.customers(server.client, 0), 30))
        server.client.post("/v1/trainings", json={"promote": "always"}).raise_for_status()
        do_the_next_job(server)
        yield server


def do_the_next_job(server):
    """In this process, which has paid for torch already."""
    settings = Settings(_env_file=None, data_dir=server.folder)
    with closing(settings.connect()) as database:
        with database.write() as connection:
            job = store.claim(connection, store.next_job(connection, time.time()), time.time())
        list(jobs.run(database, job, work(database, job, settings)))
    assert server.client.get(f"/v1/trainings/{job.id}").json()["status"] == "succeeded"


def select(server, dialogue_id, text="My parcel never came", **fields):
    request = {
        "dialogue_id": dialogue_id,
        "messages": [{"role": "user", "content": text}],
        "candidates": ["So sorry!", "What is your customer number?"],
        "policy": "default",
    }
    return server.client.post("/v1/select", json=request | fields).raise_for_status().json()


def read(server, route):
    return server.client.get(f"/v1/{route}").raise_for_status().json()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_the_overview_follows_the_log_as_it_grows(page, server):
    page.visit("overview")
    turns = page.locator(".tile", has_text="decisions logged").locator("strong")
    before = read(server, "status")["turns"]
    expect(turns).to_have_text(str(before))
    expect(page.locator("canvas")).to_have_count(2)
    expect(page.get_by_role("cell", name="apologise")).to_be_visible()
    select(server, "one more")
    expect(turns).to_have_text(str(before + 1))
    expect(page.get_by_text("no worker is running")).to_be_visible()


def test_a_lost_connection_is_said_and_then_recovered_from(page):
    page.visit("experiments")
    page.context.set_offline(True)
    expect(page.get_by_text("Not up to date")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("Not up to date")).to_be_hidden()


def test_dialogues_are_paged_and_found_by_id(page):
    page.visit("dialogues")
    oldest = page.locator("a[href$='/customer-0-1']")
    expect(oldest).to_have_count(0)
    button(page, "Older").click()
    expect(oldest).to_be_visible()
    page.get_by_label("Dialogue id").fill("nobody")
    page.keyboard.press("Enter")
    expect(page.get_by_text("no dialogue has this id")).to_be_visible()


def test_a_dialogue_shows_scores_takes_labels_explains_itself_and_can_be_erased(page, server):
    name = "a/b ?#% ü"
    route = f"dialogues/{quote(name, safe='')}"
    answer = select(server, name, decision_id=name)
    page.visit(route)
    row = page.get_by_role("row").filter(has_text="So sorry!")
    expect(row).to_contain_text(f"{abs(answer['scores'][0]['value']):.2f}")
    button(row, "2").click()
    expect(button(row, "2")).to_have_attribute("aria-pressed", "true")
    assert read(server, route)["messages"][1]["candidates"][0]["label"] == 2
    button(page, "Why this reply?").click()
    expect(page.get_by_role("columnheader", name="Later")).to_be_visible()
    expect(page.locator(".leads li").first).to_contain_text("%")
    button(page, "Erase").click()
    expect(page.get_by_role("heading", name="Dialogues")).to_be_visible()
    assert server.client.get(f"/v1/{route}").status_code == 404


def test_labels_typed_in_a_burst_all_land_on_the_right_candidates(page, server):
    first, second = read(server, "dashboard/labelling")["tasks"][:2]
    page.visit("labelling")
    expect(page.locator("li[aria-current]")).to_contain_text(first["candidates"][0]["text"])
    for key in ("5", "1", "ArrowUp", "2", "ArrowRight", "ArrowDown", "4"):
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text("3 labels saved")

    def labels(task):
        messages = read(server, f"dialogues/{task['dialogue_id']}")["messages"]
        (turn,) = (each for each in messages if each.get("decision_id") == task["decision_id"])
        return [turn["candidates"][each["index"]].get("label") for each in task["candidates"][:2]]

    assert (labels(first), labels(second)) == ([5, 2], [None, 4])


def test_the_map_of_states_is_worked_by_keyboard(page, server):
    states = read(server, "dashboard/report?policy=default&version=1")["abstraction"]["states"]
    page.visit("policies")
    expect(page.locator(".map .state")).to_have_count(min(len(states), 24))
    for state in states[:2]:
        button(page, state["name"]).press("Enter")
        expect(page.get_by_role("heading", name=state["name"], exact=True)).to_be_visible()
        expect(page.locator(".quotes li").first).to_have_text(state["examples"][0])
        expect(button(page, state["name"])).to_be_focused()


def test_a_version_is_trained_rolled_back_and_promoted(page, server):
    page.visit("policies")
    button(page, "Train").click()
    button(page, "Cancel").click()
    expect(page.get_by_text("cancelled")).to_be_visible()
    button(page, "Roll back").click()
    expect(page.get_by_text("the starter is live")).to_be_visible()
    assert read(server, "policies/default")["live"] == 0
    page.get_by_label("Algorithm").select_option("supervised")
    button(page, "Train").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    do_the_next_job(server)
    expect(page.get_by_text("Version 2 was not promoted")).to_be_visible()
    button(page, "Report of version 2").click()
    expect(page.locator(".report")).to_contain_text("supervised")
    button(page, "Promote version 1").click()
    expect(page.get_by_text("version 1 is live")).to_be_visible()
    assert read(server, "policies/default")["live"] == 1


def test_an_experiment_is_watched_stopped_and_followed_by_another(page, server):
    page.visit(f"experiments/{trial.EXPERIMENT}")
    expect(page.get_by_text(trial.standing(server.client)["summary"])).to_be_visible()
    expect(page.locator("canvas")).to_have_count(2)
    button(page, "Stop and serve default").click()
    page.get_by_label("Name").fill("next/one")
    assert trial.standing(server.client)["serve"] == "default"
    page.get_by_label("Its traffic").fill("20")
    button(page, "Start").click()
    expect(page.get_by_role("heading", name="next/one")).to_be_visible()
    arms = read(server, "experiments/next%2Fone")["arms"]
    assert [(arm["policy"], arm["weight"]) for arm in arms] == [("first", 80), ("default", 20)]
    button(page, "Stop").click()
    wait_for(lambda: read(server, "experiments/next%2Fone")["status"] == "stopped")


def test_the_playground_scores_and_explains_without_logging(page, server):
    before = read(server, "status")["turns"]
    page.visit("playground")
    page.get_by_label("Candidates").fill("[faq] One\nTwo")
    page.get_by_label("Features").fill('{"plan": []}')
    button(page, "Select").click()
    expect(page.get_by_text("features.plan")).to_be_visible()
    page.get_by_label("Features").fill("")
    page.get_by_label("Policy").select_option("first")
    page.get_by_label("Candidates").press("Control+Enter")
    expect(page.get_by_role("row").filter(has_text="picked")).to_contain_text("Onefaq")
    expect(page.get_by_text("a fixed rule")).to_be_visible()
    button(page, "Add the pick to the conversation").click()
    assert page.get_by_label("Conversation").input_value().endswith("assistant: One\nuser: ")
    assert read(server, "status")["turns"] == before


def test_users_text_stays_text_and_every_page_fits_a_phone(page, server):
    text = MARKUP + "W" * 200
    select(server, text, text, candidates=[{"text": text, "source": text}], user_id=text)
    page.set_viewport_size({"width": 360, "height": 700})
    for address in ("overview", "dialogues", f"dialogues/{quote(text, safe='')}"):
        page.visit(address)
        expect(page.get_by_text(MARKUP).first).to_be_visible()
        assert page.locator("#planted, main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    for name in ("Labelling", "Policies", "Experiments", "Playground"):
        page.visit(name.lower())
        expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
