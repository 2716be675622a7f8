"""Who gets in, with keys and without."""

import json
import re

import pytest

from benchmarks.server import running
from nextact_service.cli.context import load_settings
from nextact_service.errors import Invalid
from tests.faults.calls import HELLO, PATIENT, REPLIES, command, fresh, status

API_KEY, ADMIN_KEY = fresh(), fresh()
SELECT = {"messages": HELLO, "candidates": REPLIES}
PROBES = {"/healthz", "/readyz"}
SERVING = {"/v1/select", "/v1/feedback"}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def operations(client, **headers):
    paths = client.get("/openapi.json", headers=headers).json()["paths"]
    return [(method, re.sub(r"{\w+}", "x", path)) for path in paths for method in paths[path]]


@pytest.fixture(scope="module")
def keyed():
    # A key that was read from a file often ends in a line break.
    keys = {"api_key": f"{API_KEY}\n", "admin_key": ADMIN_KEY}
    with running(["--no-worker"], deadline_ms=PATIENT, **keys) as server:
        yield server


def test_without_a_key_only_loopback_is_listened_on(tmp_path):
    done = command(tmp_path, "serve", "--host", "0.0.0.0", "--port", 0)
    assert done.returncode == 1
    assert "NEXTACT_ADMIN_KEY" in done.stderr


@pytest.mark.parametrize(
    "host", ["site.example", "localhost.site.example", "127.0.0.1.example", ""]
)
def test_without_a_key_a_name_that_only_resolves_to_this_machine_is_refused(api, host):
    assert api.get("/v1/dialogues", headers={"Host": host}).status_code == 403


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:80", "127.0.0.1:1", "[::1]:8000"])
def test_without_a_key_this_machines_own_names_are_served(api, host):
    assert api.get("/v1/status", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("origin", ["http://site.example", "null", "http://127.0.0.1:1"])
def test_without_a_key_another_sites_page_can_write_nothing(api, origin):
    for method, path in operations(api):
        if method != "get":
            assert api.request(method, path, headers={"Origin": origin}).status_code == 403
    read = api.get("/v1/status", headers={"Origin": origin})
    assert "access-control-allow-origin" not in read.headers
    own = {"Origin": str(api.base_url).rstrip("/")}
    assert api.post("/v1/select", json=SELECT, headers=own).status_code == 200


@pytest.mark.parametrize(
    "authorization",
    ["", "Bearer", f"Bearer {ADMIN_KEY[:-1]}", f"Basic {ADMIN_KEY}", ADMIN_KEY],
    ids=["none", "empty", "nearly", "basic", "bare"],
)
def test_with_a_key_every_route_but_the_probes_and_the_shell_needs_it(keyed, authorization):
    unlisted = [("get", path) for path in ("/openapi.json", "/docs", "/static", "/nowhere")]
    for method, path in operations(keyed.client, **bearer(ADMIN_KEY)) + unlisted:
        response = keyed.client.request(method, path, headers={"Authorization": authorization})
        assert response.status_code == (200 if path in PROBES else 401), path
    assert keyed.client.get("/").status_code == 200
    assert keyed.client.get("/static/%2e%2e/v1/status").status_code == 404


def test_the_serving_key_selects_and_gives_feedback_and_nothing_else(keyed):
    client = keyed.client
    answer = client.post("/v1/select", json=SELECT, headers=bearer(API_KEY)).raise_for_status()
    praise = {"decision_id": answer.json()["decision_id"], "label": "up"}
    assert client.post("/v1/feedback", json=praise, headers=bearer(API_KEY)).status_code == 200
    for method, path in operations(client, **bearer(ADMIN_KEY)):
        if path not in PROBES | SERVING:
            assert client.request(method, path, headers=bearer(API_KEY)).status_code == 403, path


def test_the_serving_key_cannot_read_a_logged_decision_by_retrying_it(keyed):
    decision_id, secret = fresh(), fresh()
    for text, expected in ((secret, 200), ("a guess", 409)):
        request = {"decision_id": decision_id, "candidates": [text]}
        response = keyed.client.post("/v1/select", json=request, headers=bearer(API_KEY))
        assert response.status_code == expected
    assert secret not in response.text


def test_the_log_is_json_with_request_ids_and_no_key_id_or_text(keyed):
    client, secret, request_id = keyed.client, fresh(), fresh()
    admin = bearer(ADMIN_KEY)
    client.get("/v1/status", headers=bearer(secret))
    client.post("/v1/select", json={"candidates": [secret], secret: secret}, headers=admin)
    client.post("/v1/dialogues", content=secret, headers=admin)
    client.get(f"/v1/turns?after={secret}", headers=admin)
    erased = client.delete(f"/v1/users/{secret}", headers=admin | {"X-Request-ID": request_id})
    assert erased.headers["x-request-id"] == request_id
    log = keyed.log.read_text()
    (line,) = [e for e in map(json.loads, log.splitlines()) if e.get("request_id") == request_id]
    assert (line["method"], line["route"], line["status"]) == ("DELETE", "/v1/users/{id}", 200)
    assert not re.search(f"{secret}|{API_KEY}|{ADMIN_KEY}", log)


@pytest.mark.parametrize("given", ["", 'a"b c', "x" * 200])
def test_every_answer_has_a_request_id_of_its_own_unless_a_plain_one_is_given(api, given):
    headers = {"X-Request-ID": given}
    answers = [api.post("/v1/select", json=SELECT, headers=headers), api.get("/x", headers=headers)]
    ids = {answer.headers["x-request-id"] for answer in answers}
    assert len(ids) == 2
    assert all(re.fullmatch("[0-9a-f]{16}", each) for each in ids)


def test_no_metric_label_holds_what_a_caller_wrote(api):
    secret = fresh()
    api.get(f"/{secret}")
    api.get(f"/v1/dialogues/{secret}")
    api.request("PURGE", "/v1/status")
    api.post("/v1/select", json={"candidates": [{"source": secret}], "policy": secret})
    api.post("/v1/select", json={"candidates": [{"source": secret}], "dialogue_id": secret})
    metrics = api.get("/metrics").text
    assert 'route="/v1/dialogues/{id}"' in metrics
    assert f"nextact_turns {status(api)['turns']}.0" in metrics
    assert not re.search(f"{secret}|PURGE", metrics)


@pytest.mark.parametrize(
    "setting",
    [
        {"database_url": "postgresql://me:s3cret/127.0.0.1/db"},
        {"database_url": "postgresql://me:a@s3cret@127.0.0.1/db"},
        {"redis_url": "redis://me:s3cret/x@127.0.0.1"},
    ],
    ids=["no host", "unescaped at", "unescaped slash"],
)
def test_a_mistyped_url_is_named_without_its_password(setting):
    with pytest.raises(Invalid, match=f"NEXTACT_{next(iter(setting)).upper()}") as refusal:
        load_settings(**setting)
    assert "s3cret" not in refusal.value.detail
