"""Whatever callers send is answered, or refused by name."""

import gzip
import json
import select as sockets
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import quote

import pytest

from benchmarks.server import wait_for
from tests.faults.calls import (
    HELLO,
    REPLIES,
    begin_select,
    close_to,
    feedback,
    fresh,
    import_,
    labelled,
    post,
    probabilities,
    select,
    try_select,
    values,
)

LIMIT = 16 << 20


def refused(response, status=422):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()["detail"]


@pytest.mark.parametrize("number", [float("nan"), float("inf"), -float("inf")])
def test_a_number_that_is_not_finite_is_refused_by_name(api, number):
    for name in ("confidence", "cost", "payload"):
        response = try_select(api, candidates=["a", {"text": "b", name: number}])
        assert f"candidates[1].{name}" in refused(response)
    assert "features.age" in refused(try_select(api, features={"age": number}))
    for name in ("reward", "label", "rating", "cost"):
        assert name in refused(post(api, "/v1/feedback", dialogue_id="d", **{name: number}))
    change = api.patch("/v1/policies/default", content=json.dumps({"max_exploration": number}))
    assert "max_exploration" in refused(change)
    reply = {"role": "assistant", "content": "a", "reward": number}
    assert "messages[0].reward" in import_(api, [{"messages": [reply]}])["errors"][0]["detail"]


@pytest.mark.parametrize("code", [0, 0xD83D, 0xDE00], ids=hex)
def test_an_unstorable_character_is_replaced_and_its_batch_is_unharmed(api, code):
    text, kept, dialogue_id = f"a{chr(code)}b", "a\ufffdb", fresh()
    request = {
        "dialogue_id": dialogue_id,
        "messages": [{"role": "user", "content": text}],
        "candidates": [{"text": text, "source": text, "features": {text: text}, "payload": text}],
        "features": {text: text},
    }
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda each: select(api, **each), [{}] * 4 + [request] + [{}] * 3))
    assert all(answer["logged"] and not answer["fallback"] for answer in answers)
    assert feedback(api, dialogue_id=dialogue_id, text=f"{text}!") == "recorded"
    question, reply = api.get(f"/v1/dialogues/{dialogue_id}").json()["messages"]
    assert (question["content"], reply["content"], reply["source"]) == (kept, f"{kept}!", kept)
    assert reply["features"] == reply["candidates"][0]["features"] == {kept: kept}
    spoilt = {"id": fresh(), "messages": request["messages"]}
    assert import_(api, [*labelled(1), spoilt, *labelled(1)])["imported"] == 3
    assert api.get(f"/v1/dialogues/{spoilt['id']}").json()["messages"][0]["content"] == kept


@pytest.mark.parametrize("policy", ["default", "starter", "confidence", "first", "random"])
def test_blank_candidates_keep_their_places_and_are_never_chosen(api, policy):
    answer = select(api, policy=policy, candidates=["", {"text": None}, "Hello", " \n", {}])
    assert (answer["index"], probabilities(answer)) == (2, [0, 0, 1, 0, 0])
    assert probabilities(select(api, policy=policy, candidates=["Hello"])) == [1]
    excluded = {"text": "Hello", "exclude": True}
    assert "candidates" in refused(try_select(api, policy=policy, candidates=["", excluded]))
    assert "candidates" in refused(try_select(api, policy=policy, candidates=[]))


def test_duplicates_share_one_candidates_probability(api):
    alone = probabilities(select(api))
    *others, first, second = probabilities(select(api, candidates=[*REPLIES[1:], *REPLIES[:1] * 2]))
    assert first == pytest.approx(second)
    assert [first + second, *others] == pytest.approx(alone, abs=0.05)


@pytest.mark.parametrize("order", [[2, 0, 1], [1, 0, 2], [2, 1, 0]])
def test_shuffled_candidates_get_the_same_probabilities(api, order):
    plain = probabilities(select(api))
    shuffled = probabilities(select(api, candidates=[REPLIES[index] for index in order]))
    assert shuffled == pytest.approx([plain[index] for index in order], abs=1e-4)


def test_ties_split_evenly(api):
    assert probabilities(select(api, candidates=["Yes"] * 4)) == pytest.approx([0.25] * 4)


@pytest.mark.parametrize(
    "form", ["a/b/{}", "/{}/", "a/../{}", " a {} ", "对话{}", "%2F?#&{}", "😀'\"\\{}", "{}"]
)
def test_any_id_works_on_every_route(api, form):
    def new_id():
        number = int(fresh(), 16)
        return number if form == "{}" else form.format(number)

    ids = {"dialogue_id": new_id(), "decision_id": new_id()}
    user_id, other = new_id(), new_id()
    answer = select(api, **ids, user_id=user_id)
    assert [answer[name] for name in ids] == [str(each) for each in ids.values()]
    assert feedback(api, **ids, feedback_id=new_id(), reward=1) == "recorded"
    route = f"/v1/dialogues/{quote(str(ids['dialogue_id']), safe='')}"
    assert api.get(route).json()["messages"][1]["reward"] == 1
    assert api.delete(route).json() == {"erased": 1}
    assert api.get(route).status_code == 404
    assert import_(api, labelled(1, id=other, user_id=user_id))["imported"] == 1
    assert api.delete(f"/v1/users/{quote(str(user_id), safe='')}").json() == {"erased": 1}


@pytest.mark.parametrize("bad", ["", ".", "..", "a\nb", "a\0", "\ud83d", "x" * 257, 1.5, True])
def test_an_impossible_id_is_refused_by_name(api, bad):
    assert "dialogue_id" in refused(try_select(api, dialogue_id=bad))


def test_a_long_history_is_scored_by_its_end_and_stored_once(api):
    dialogue_id = fresh()
    roles = ("user", "assistant")
    history = [{"role": roles[n % 2], "content": f"{n} " + "word " * 50} for n in range(1_999)]
    assert len(json.dumps(history)) > 500_000
    select(api, dialogue_id=dialogue_id, messages=history)
    cursor = _end_of_log(api)
    exchange = [{"role": "assistant", "content": REPLIES[0]}, *HELLO]
    select(api, dialogue_id=dialogue_id, messages=history + exchange)
    (turn,) = api.get("/v1/turns", params={"after": cursor}).json()["turns"]
    assert turn["new_messages"] == exchange
    reworded = [message | {"content": "unread"} for message in history[:1_900]] + history[1_900:]
    assert values(api, messages=reworded) == close_to(values(api, messages=history))
    api.delete(f"/v1/dialogues/{dialogue_id}")


def test_images_are_neither_fetched_nor_stored(api):
    pixels = "QUJD" * 50_000
    with socket.create_server(("127.0.0.1", 0)) as host:
        address = f"http://127.0.0.1:{host.getsockname()[1]}/cat.png"
        parts = [
            {"type": "text", "text": f"Look ![](data:image/png;base64,{pixels})"},
            {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{pixels}"}},
            {"type": "image_url", "image_url": {"url": address}},
        ]
        answer = select(api, messages=[{"role": "user", "content": parts}])
        assert sockets.select([host], [], [], 0.2)[0] == []
    stored = api.get(f"/v1/dialogues/{answer['dialogue_id']}").json()
    assert stored["messages"][0] == {"role": "user", "content": "Look ![]()"}


@pytest.mark.parametrize("route", ["/v1/select", "/v1/feedback", "/v1/trainings", "/v1/dialogues"])
@pytest.mark.parametrize("form", ["plain", "chunked", "gzipped"])
def test_a_body_past_the_limit_is_refused(api, route, form):
    body = b'{"policy": "' + b"x" * LIMIT + b'"}'
    forms = {
        "plain": bytes,
        "chunked": lambda b: iter([b]),
        "gzipped": lambda b: gzip.compress(b, 1),
    }
    assert "16 MiB" in refused(api.post(route, content=forms[form](body)), 413)


def test_a_declared_length_past_the_limit_is_refused_before_the_body_is_sent(api):
    with begin_select(api, b"", length=10**12) as caller:
        assert caller.recv(12) == b"HTTP/1.1 413"


def test_a_crowd_of_large_uploads_is_turned_away_and_small_selects_go_on(api):
    with ExitStack() as stack:
        most = b" " * (LIMIT - 1)
        callers = [stack.enter_context(begin_select(api, most, length=LIMIT)) for _ in range(10)]
        assert sockets.select(callers, [], [], 60)[0][0].recv(12) == b"HTTP/1.1 503"
        assert select(api)["logged"]
    wait_for(lambda: try_select(api, messages=[{"role": "user", "x": "x" * 2**23}]).is_success)


def test_counts_and_depth_are_served_up_to_their_limits_and_refused_past_them(api):
    def nested(depth):
        return json.loads("[" * depth + "]" * depth)

    replies = [f"reply {number}" for number in range(1_001)]
    assert len(select(api, candidates=replies[1:], dry_run=True)["scores"]) == 1_000
    assert "candidates" in refused(try_select(api, candidates=replies))
    assert select(api, features=dict.fromkeys(replies[1:], 1))["fallback"] is None
    assert "features" in refused(try_select(api, features=dict.fromkeys(replies, 1)))
    deepest = {"text": "a", "payload": nested(61)}
    assert select(api, candidates=[deepest])["candidate"] == deepest
    assert "64" in refused(try_select(api, candidates=[deepest | {"payload": nested(62)}]))
    assert "64" in refused(api.post("/v1/select", content=b"[" * 1_000_000))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_bad_lines_are_named_the_rest_is_imported_and_a_second_import_adds_nothing(api, pack):
    first, last = (json.dumps(each).encode() for each in labelled(2))
    unnamed = json.dumps({"messages": [{"role": "user", "content": fresh()}]}).encode()
    bad = [b'{"messages": ', b"\xff\xfe\xfd", b'{"messages": [], "ratting": 5}', b"[" * 100_000]
    body = pack(b"\n".join([first, *bad, b"", unnamed, last]))
    report = api.post("/v1/dialogues", content=body).json()
    assert (report["imported"], report["rejected"]) == (3, 4)
    assert [error["line"] for error in report["errors"]] == [2, 3, 4, 5]
    assert "ratting" in report["errors"][2]["detail"]
    cursor = _end_of_log(api)
    again = api.post("/v1/dialogues", content=body).json()
    assert (again["imported"], again["duplicates"], _end_of_log(api)) == (0, 3, cursor)


def test_an_absurd_reward_is_refused(api):
    assert "reward" in refused(post(api, "/v1/feedback", dialogue_id="d", reward=1e300))
    reply = {"role": "assistant", "content": "a", "reward": 1e300}
    assert "reward" in import_(api, [{"messages": [reply]}])["errors"][0]["detail"]


@pytest.mark.parametrize("cursor", ["", "abc", "-1", "1.5", "²", "9" * 18, "9" * 5_000])
def test_a_bad_cursor_is_refused_before_a_stream_starts(api, cursor):
    for route in ("/v1/turns", "/v1/turns/stream", "/v1/dialogues"):
        assert "cursor" in refused(api.get(route, params={"after": cursor}))


def _end_of_log(api):
    with api.stream("GET", "/v1/turns/stream") as response:
        return next(response.iter_lines()).removeprefix("id: ")
