"""Experiments and evaluations through HTTP and through the commands."""

import json

import pytest
from typer.testing import CliRunner

from nextact_service.cli.main import app
from nextact_service.errors import Problem

ARMS = [{"policy": "first", "weight": 1}, {"policy": "default@0", "name": "frozen", "weight": 1}]


def select(api, **fields):
    body = {"messages": [{"role": "user", "content": "Hi"}], "candidates": ["Hello", "Bye"]}
    return api.post("/v1/select", json=body | fields).raise_for_status().json()


def test_an_experiment_from_start_to_stop(api):
    name, path = "new / 新", "/v1/experiments/new%20%2F%20%E6%96%B0"
    started = api.post("/v1/experiments", json={"name": name, "unit": "user", "arms": ARMS})
    try:
        assert (started.status_code, started.json()["winner"]) == (201, None)
        assert api.post("/v1/experiments", json={"name": "2nd", "arms": ARMS}).status_code == 409
        arms = {}
        for user in range(50):
            answer = select(api, user_id=f"trial-{user}")
            arms[user] = arm = answer["experiment"]["arm"]
            assert answer["policy"]["name"] == {"first": "first", "frozen": "default"}[arm]
            feedback = {"decision_id": answer["decision_id"], "reward": float(arm == "first")}
            api.post("/v1/feedback", json=feedback).raise_for_status()
        assert select(api)["experiment"] is None
        assert select(api, user_id="trial-0", policy="random")["experiment"] is None
        results = api.get(path).json()
        assert (results["winner"], results["outside"]) == ("first", 1)
        assert sum(arm["units"] for arm in results["arms"]) == 50

        for refused in ({"weights": {"nobody": 1}}, {"weights": {"first": 0, "frozen": 0}}):
            assert api.patch(path, json=refused).status_code == 422
        assert api.patch(path, json={"serve": "first"}).status_code == 422
        assert len(api.patch(path, json={"weights": {"first": 0}}).json()["phases"]) == 2
        assert {u: select(api, user_id=f"trial-{u}")["experiment"]["arm"] for u in arms} == arms

        assert api.patch(path, json={"status": "stopped", "serve": "first"}).status_code == 200
        answer = select(api, user_id="someone new")
        assert (answer["policy"]["name"], answer["experiment"]) == ("first", None)
        assert api.patch(path, json={"weights": {"first": 1}}).status_code == 409
        assert api.get("/v1/experiments").json()["experiments"][0]["name"] == name
    finally:
        api.patch(path, json={"status": "stopped", "serve": None}).raise_for_status()
    assert select(api)["policy"]["name"] == "default"


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"arms": ARMS[:1]}, "arms"),
        ({"arms": [ARMS[0], ARMS[0]]}, "arms"),
        ({"arms": [ARMS[0], {"policy": "nobody"}]}, "arms[1].policy"),
        ({"arms": [ARMS[0], {"policy": "default@999"}]}, "arms[1].policy"),
        ({"arms": [ARMS[0], {"policy": "random", "weight": -1}]}, "arms[1].weight"),
        ({"control": "nobody"}, "control"),
        ({"unit": "session"}, "unit"),
    ],
)
def test_a_bad_experiment_is_refused_by_its_field(api, fields, named):
    response = api.post("/v1/experiments", json={"name": "bad", "arms": ARMS} | fields)
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, named)
    assert api.get("/v1/experiments/bad").status_code == 404


def test_an_evaluation_is_a_job_that_can_be_listed_and_cancelled(api):
    assert api.post("/v1/evaluations", json={"policies": ["nobody"]}).status_code == 422
    queued = api.post("/v1/evaluations", json={"policies": ["default", "first"]})
    job = queued.json()["id"]
    assert (queued.status_code, queued.json()["status"]) == (202, "queued")
    assert api.get("/v1/evaluations").json()["evaluations"][0]["id"] == job
    assert api.get(f"/v1/trainings/{job}").status_code == 404
    assert api.delete(f"/v1/evaluations/{job}").json()["status"] == "cancelled"


def test_the_commands_work_with_no_server(storage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {f"NEXTACT_{name.upper()}": str(value) for name, value in storage.items()}

    def run(*words):
        return CliRunner().invoke(app, words, env=settings, catch_exceptions=False).stdout

    assert "No dialogues yet" in run("experiments", "start", "x", "old:first", "random=3")
    assert json.loads(run("experiments", "ramp", "x", "old=2", "--json"))["phases"][1][
        "weights"
    ] == {"old": 2, "random": 3}
    with pytest.raises(Problem, match="must end in = and a number"):
        run("experiments", "ramp", "x", "old=many")
    assert "Serving old" in run("experiments", "stop", "x", "--serve", "old")
    assert json.loads(run("experiments", "--json"))["experiments"][0]["status"] == "stopped"
    assert "first: no value: the log has no dialogues" in run("evaluate", "default", "first")
