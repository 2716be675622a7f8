"""One log, trained on and served through a real server, with its worker."""

import json

import pytest

from benchmarks.server import running, train, wait_for

CANDIDATES = ["Let me look that up for you.", "It is on its way."]


def log_that_likes(index, count=40):
    candidates = [{"text": t, "label": 5 if n == index else 1} for n, t in enumerate(CANDIDATES)]
    return "\n".join(
        json.dumps(
            {
                "messages": [
                    {"role": "user", "content": f"Where is order {number}?"},
                    {"role": "assistant", "candidates": candidates},
                ]
            }
        )
        for number in range(count)
    )


def pick(api, **fields):
    messages = [{"role": "user", "content": "Where is order 99?"}]
    request = {"messages": messages, "candidates": CANDIDATES, "explore": False, "dry_run": True}
    answer = api.post("/v1/select", json=request | fields).raise_for_status().json()
    return answer["index"], answer["policy"]["version"]


def taught(api, **fields):
    """1 if it is not the starter's pick, and the version that made it."""
    index, version = pick(api, **fields)
    return int(index != pick(api, policy="starter")[0]), version


@pytest.fixture(scope="module")
def api(postgres):
    """The dashboard's tests and the faults' train, promote and roll back on SQLite."""
    with running(database_url=postgres.new_database()) as server:
        server.client.patch("/v1/policies/default", json={"online": False, "retrain": False})
        log = log_that_likes(1 - pick(server.client)[0])
        server.client.post("/v1/dialogues", content=log).raise_for_status()
        yield server.client


def test_a_trained_version_answers_the_next_select_and_can_be_rolled_back(api):
    assert taught(api) == (0, 0)
    training = train(api)
    assert (training["status"], training["version"], training["promoted"]) == ("succeeded", 1, True)
    assert taught(api) == (1, 1)

    assert api.post("/v1/policies/default/rollback").json()["held"]
    assert (taught(api), taught(api, policy="default@1")) == ((0, 0), (1, 1))
    held = train(api)
    assert (held["promoted"], taught(api)) == (False, (0, 0))
    assert "rollback" in held["reason"]

    policy = api.post("/v1/policies/default/promote", json={"version": 2}).json()
    assert (policy["held"], taught(api)) == (False, (1, 2))
    actions = [each["action"] for each in policy["promotions"]]
    assert actions == ["promoted", "rolled back", "refused", "promoted"]


def test_a_new_name_makes_a_new_policy(api):
    assert train(api, policy="équipe/b", promote="never")["promoted"] is False
    assert taught(api, policy="équipe/b")[1] == 0
    assert taught(api, policy="équipe/b@1") == (1, 1)
    assert api.get("/v1/policies/équipe%2Fb").json()["versions"][0]["live"] is False


def test_a_cancelled_training_makes_no_version(api):
    route = f"/v1/trainings/{api.post('/v1/trainings', json={'policy': 'c'}).json()['id']}"
    wait_for(lambda: api.get(route).json()["status"] != "queued")
    assert api.delete(route).json()["status"] == "cancelled"
    # One job runs at a time, so the cancelled one is over once the next has failed.
    assert train(api, policy="c", since="2999-01-01")["error"].startswith("since")
    assert api.get("/v1/policies/c").json()["versions"] == []


def test_built_in_policies_cannot_be_trained_or_changed(api):
    assert api.post("/v1/trainings", json={"policy": "first"}).status_code == 409
    assert api.patch("/v1/policies/starter", json={"online": True}).status_code == 409
