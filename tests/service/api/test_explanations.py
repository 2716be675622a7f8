import json
from urllib.parse import quote

REQUEST = {
    "messages": [{"role": "user", "content": "My parcel never came"}],
    "candidates": ["Sorry to hear that!", "What is your order number?"],
}


def explained(api, decision_id):
    return api.get(f"/v1/decisions/{quote(decision_id, safe='')}/explanation")


def test_a_select_is_explained_only_on_request(api):
    assert not api.post("/v1/select", json=REQUEST).json().get("explanation")
    answer = api.post("/v1/select", json=REQUEST | {"explain": True}).json()
    values = [each["value"] for each in answer["explanation"]["candidates"]]
    assert values == [each["value"] for each in answer["scores"]]


def test_a_logged_decision_is_explained_by_the_policy_that_made_it(api):
    name = "why/this reply ü"
    api.post("/v1/select", json=REQUEST | {"decision_id": name, "policy": "first"})
    found = explained(api, name).json()
    assert (found["as_decided"], found["policy"]["name"], found["sent"]) == (True, "first", 0)
    assert [each["value"] for each in found["candidates"]] == [0, -1]


def test_an_imported_decision_gets_the_live_policys_view_and_says_so(api):
    reply = {
        "role": "assistant",
        "decision_id": "explained-import",
        "candidates": ["Hi"],
        "sent": 0,
        "policy": {"name": "elsewhere", "version": 7},
        "scores": [{"value": 99, "uncertainty": 0, "probability": 1}],
    }
    api.post("/v1/dialogues", content=json.dumps({"messages": [reply]}))
    found = explained(api, "explained-import").json()
    assert (found["as_decided"], found["policy"]["name"]) == (False, "default")
    assert found["candidates"][0]["value"] != 99


def test_an_unknown_or_erased_decision_has_no_explanation(api):
    answer = api.post("/v1/select", json=REQUEST).json()
    assert explained(api, answer["decision_id"]).status_code == 200
    api.delete(f"/v1/dialogues/{answer['dialogue_id']}")
    assert explained(api, answer["decision_id"]).status_code == 404
