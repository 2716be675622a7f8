import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

PARCEL = {
    "messages": [{"role": "user", "content": "My parcel never came"}],
    "candidates": ["I like turtles.", {"text": "What is your order number?", "source": "faq"}],
}


@pytest.fixture
def name():
    return uuid.uuid4().hex


def select(api, **fields):
    return api.post("/v1/select", json=PARCEL | fields).raise_for_status().json()


def test_a_decision_and_its_feedback_read_back_as_a_dialogue(api, name):
    answer = select(api, dialogue_id=name, user_id=7, explore=False)
    assert (answer["turn"], answer["index"], answer["logged"]) == (0, 1, True)
    about = {"decision_id": answer["decision_id"]}
    for fields in ({"label": "up"}, {"label": 2, "index": 0}, {"reward": -1.5}, {"rating": 4}):
        assert api.post("/v1/feedback", json=about | fields).json() == {"status": "recorded"}
    dialogue = api.get(f"/v1/dialogues/{name}").json()
    assert (dialogue["user_id"], dialogue["rating"], dialogue["ended"]) == ("7", 4, True)
    reply = dialogue["messages"][1]
    assert reply["content"] == "What is your order number?"
    assert (reply["label"], reply["candidates"][0]["label"], reply["reward"]) == (5, 2, -1.5)


def test_a_payload_comes_back_untouched(api):
    payload = {"big": 2**70, "nested": [None, {"é": 0.1}], "odd": "\0"}
    answer = select(api, candidates=[{"source": "tool", "payload": payload}])
    assert answer["candidate"] == {"source": "tool", "payload": payload}


def test_a_retry_gets_the_first_answer_and_a_reused_id_is_a_conflict(api, name):
    assert select(api, decision_id=name) == select(api, decision_id=name)
    other = api.post("/v1/select", json={"decision_id": name, "candidates": ["other"]})
    assert other.status_code == 409


def test_a_dry_run_logs_nothing(api, name):
    answer = select(api, dialogue_id=name, dry_run=True)
    assert (answer["logged"], answer["turn"]) == (False, None)
    assert api.get(f"/v1/dialogues/{name}").status_code == 404


@pytest.mark.parametrize(
    ("policy", "probabilities"),
    [("first", [0, 1, 0]), ("confidence", [0, 0, 1]), ("random", [0, 0.5, 0.5])],
)
def test_the_built_in_policies_follow_their_rules(api, policy, probabilities):
    candidates = [{"text": "a", "exclude": True}, "b", {"text": "c", "confidence": 0.1}]
    answer = select(api, policy=policy, candidates=candidates)
    assert [score["probability"] for score in answer["scores"]] == probabilities


@pytest.mark.parametrize("policy", ["nobody", "default@99", "default@x"])
def test_an_unknown_policy_is_named(api, policy):
    answer = api.post("/v1/select", json=PARCEL | {"policy": policy})
    assert answer.status_code == 404
    assert answer.headers["content-type"] == "application/problem+json"
    assert policy.partition("@")[0] in answer.json()["detail"]


def test_a_misspelt_field_is_refused_by_name(api):
    answer = api.post("/v1/select", json={"candidates": [{"text": "a", "confidense": 1}]})
    assert answer.json()["errors"][0]["field"] == "candidates[0].confidense"


def test_requests_that_share_a_batch_each_get_their_own_answer(api):
    def ask(number):
        return select(api, candidates=[f"reply {number}"])["candidate"]["text"]

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask, range(64))) == [f"reply {number}" for number in range(64)]


def test_paging_meets_every_turn_once(api, name):
    made = [select(api, dialogue_id=name)["decision_id"] for _ in range(7)]
    seen, after = [], str(max(int(_last_cursor(api)) - 40, 0))
    while (page := api.get("/v1/turns", params={"after": after, "limit": 3}).json())["turns"]:
        seen += [turn["decision_id"] for turn in page["turns"] if turn["dialogue_id"] == name]
        after = page["next"]
    assert (seen, page["next"]) == (made, after)


def _last_cursor(api):
    page = {"turns": True, "next": "0"}
    while page["turns"]:
        page = api.get("/v1/turns", params={"after": page["next"], "limit": 1000}).json()
    return page["next"]
