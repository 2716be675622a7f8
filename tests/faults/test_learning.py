"""One server with its worker, on one SQLite file. The log grows from test to test."""

import json
import math
import sqlite3
from contextlib import closing

import numpy as np
import psutil
import pytest
import safetensors.numpy

from benchmarks.drill.audit import broken_promises
from benchmarks.drill.deployment import main_process, megabytes, spawned
from benchmarks.drill.traffic import Traffic
from benchmarks.server import running, train, wait_for, wait_settled
from tests.faults.calls import (
    HELLO,
    PATIENT,
    REPLIES,
    assert_nothing_is_left,
    close_to,
    command,
    feedback,
    import_,
    labelled,
    select,
    status,
    values,
)


@pytest.fixture(scope="module")
def server():
    with running(deadline_ms=PATIENT) as server:
        server.client.patch("/v1/policies/default", json={"retrain": False}).raise_for_status()
        yield server


@pytest.fixture(scope="module")
def versions(server):
    """Two good versions of the default policy."""
    import_(server.client, labelled(30))
    request = {"algorithm": "supervised", "promote": "always", "max_turns": 30}
    return [train(server.client, seed=seed, **request)["version"] for seed in range(2)]


def execute(server, statement, *arguments):
    with closing(sqlite3.connect(server.folder / "nextact.db", timeout=60)) as file, file:
        return file.execute(statement, arguments).fetchone()


def promote(client, version):
    client.post("/v1/policies/default/promote", json={"version": version}).raise_for_status()


def assert_sound(answer):
    assert answer["fallback"] is None
    assert all(math.isfinite(number) for score in answer["scores"] for number in score.values())


def test_training_on_an_empty_or_unlabelled_log_says_what_is_missing(server):
    unlabelled = {"messages": [*HELLO, {"role": "assistant", "content": REPLIES[0]}]}
    for dialogues in ([], [unlabelled | {"id": number} for number in range(20)]):
        import_(server.client, dialogues)
        job = train(server.client, promote="always")
        assert (job["status"], job["version"]) == ("failed", None)
        assert "see the log" not in job["error"]
        assert select(server.client, dry_run=True)["policy"] == {"name": "default", "version": 0}


@pytest.mark.parametrize("signal", [{"label": 5}, {"reward": 1}, {"rating": 1}], ids=str)
def test_training_on_one_piece_of_feedback_gives_a_sound_model_or_a_reason(server, signal):
    client = server.client
    feedback(client, decision_id=select(client)["decision_id"], **signal)
    job = train(client, promote="never", max_turns=1)
    if job["status"] == "succeeded":
        assert_sound(select(client, policy=f"default@{job['version']}", dry_run=True))
    else:
        assert "see the log" not in job["error"]
        assert "died" not in job["error"]
    assert select(client, dry_run=True)["policy"]["version"] == 0


@pytest.mark.parametrize(
    ("question", "replies"),
    [
        ("我的包裹还没有到", ["请问您的订单号是多少", "今天天气很好"]),
        ("พัสดุของฉันยังไม่มา", ["ขอเลขที่คำสั่งซื้อ", "วันนี้อากาศดี"]),
        ("لم يصل طردي", ["ما هو رقم طلبك؟", "الطقس جميل اليوم"]),
        ("📦❓", ["🔎🧾", "🌞🌴"]),
    ],
    ids=["Chinese", "Thai", "Arabic", "emoji"],
)
def test_any_script_is_scored_and_learned_from(server, question, replies):
    client = server.client
    asked = {"messages": [{"role": "user", "content": question}], "candidates": replies}
    wait_settled(client, 120)
    underdog = int(np.argmin(values(client, **asked)))
    for sent in (0, 1) * 15:
        answer = select(client, sent=sent, **asked)
        feedback(client, decision_id=answer["decision_id"], reward=int(sent == underdog))
    wait_settled(client, 120)
    assert np.argmax(values(client, **asked)) == underdog


def test_the_largest_reward_that_is_taken_does_no_harm(server):
    client = server.client
    for sent in (0, 1, 2) * 15:
        answer = select(client, sent=sent)
        feedback(client, decision_id=answer["decision_id"], reward=int(sent == 1))
    feedback(client, decision_id=select(client, sent=2)["decision_id"], reward=1e15)
    wait_settled(client, 120)
    assert np.argmax(values(client)) == 1
    assert max(values(client)) < 100


def test_the_api_the_worker_and_a_bulk_import_share_one_file(server):
    path = server.folder / "bulk.jsonl"
    path.write_text(
        "\n".join(json.dumps({"messages": HELLO * 3, "id": n}) for n in range(100, 8_100))
    )
    with Traffic([server.url], selects_a_second=20) as traffic:
        wait_for(lambda: traffic.rewards)
        done = command(server.folder, "import", path, "--json", data_dir=server.folder)
        erased = server.client.delete("/v1/dialogues/100")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["imported"] == 8_000
    assert erased.json() == {"erased": 1}
    assert not traffic.unconfirmed
    assert not broken_promises(server.client, traffic)
    assert "locked" not in server.log.read_text()


def test_corrupt_online_weights_are_not_served_and_status_says_so(server, versions):
    client = server.client
    wait_settled(client, 120)
    before = values(client)
    (revision,) = execute(server, "SELECT revision + 1 FROM head")
    execute(server, "UPDATE online SET published = x'00', revision = ?", revision)
    client.patch("/v1/policies/default", json={"retrain": False})
    wait_for(lambda: "online weights of default are corrupt" in str(status(client)["problems"]))
    assert values(client) == close_to(before)
    feedback(client, decision_id=select(client)["decision_id"], reward=1)
    wait_for(lambda: not status(client)["problems"], pause=0.1)


def truncated(weights):
    return weights[: len(weights) // 2]


def not_finite(weights):
    arrays = safetensors.numpy.load(weights)
    name = min(name for name, array in arrays.items() if array.dtype.kind == "f" and array.size)
    return safetensors.numpy.save(arrays | {name: np.full_like(arrays[name], np.nan)})


@pytest.mark.parametrize("spoil", [truncated, not_finite])
def test_the_last_good_version_serves_in_place_of_a_corrupt_one(server, versions, spoil):
    client, (good, bad) = server.client, versions
    promote(client, good)
    (weights,) = execute(server, "SELECT weights FROM versions WHERE number = ?", bad)
    execute(server, "UPDATE versions SET weights = ? WHERE number = ?", spoil(weights), bad)
    try:
        promote(client, bad)
        wait_for(lambda: f"default@{bad} is corrupt" in str(status(client)["problems"]))
        answer = select(client)
        assert_sound(answer)
        assert answer["policy"]["version"] == good
    finally:
        execute(server, "UPDATE versions SET weights = ? WHERE number = ?", weights, bad)
        promote(client, good)
    wait_for(lambda: not status(client)["problems"], pause=0.1)


def test_200_swaps_under_load_fail_no_request_and_keep_memory_flat(server, versions):
    client, process = server.client, main_process(server)
    client.patch("/v1/policies/default", json={"online": False}).raise_for_status()

    def serve(version):
        promote(client, version)
        wait_for(lambda: select(client, dry_run=True)["policy"]["version"] == version)

    def swap(count):
        for version in versions * (count // 2):
            serve(version)
        return megabytes(process)

    with Traffic([server.url], selects_a_second=20) as traffic:
        warm, later = swap(50), swap(150)
    assert not broken_promises(client, traffic)
    assert traffic.versions == set(versions)
    assert later - warm < 20


def test_kill_9_to_the_parent_takes_every_child_with_it(server):
    """The server is gone afterwards, so this comes last."""
    parent, (_, worker) = psutil.Process(server.process.pid), spawned(server)
    server.client.post("/v1/trainings").raise_for_status()
    wait_for(lambda: any(child.children() for child in worker.children()))
    children = parent.children(recursive=True)
    with server.client.stream("GET", "/v1/turns/stream"):
        parent.kill()
        assert_nothing_is_left(server, children)
