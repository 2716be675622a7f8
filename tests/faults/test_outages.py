"""While the database is down, locked, hung or full, bots are still answered."""

import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import islice

import psutil
import psycopg
import pytest

from benchmarks.backends import Postgres
from benchmarks.drill.audit import stream_faults
from benchmarks.drill.deployment import main_process, megabytes
from benchmarks.drill.reader import Reader, events_in
from benchmarks.server import running, wait_for
from tests.faults.calls import feedback, fresh, post, select, status, wait_logging

PASSWORD = "a-password-for-no-log"


@pytest.fixture(scope="module")
def on_sqlite():
    with running(["--no-worker"]) as server:
        yield server


@pytest.fixture(scope="module")
def on_postgres():
    with Postgres(durable=False) as postgres:
        url = postgres.new_database().replace("@", f":{PASSWORD}@")
        with running(["--no-worker"], database_url=url) as server:
            server.postgres = postgres
            yield server


@contextmanager
def sqlite_locked(server):
    with closing(sqlite3.connect(server.folder / "nextact.db", timeout=60)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def sqlite_full(server):
    """The API process may write to no file past its first byte."""
    process = main_process(server)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (1, usual[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, usual)


@contextmanager
def postgres_down(server):
    server.postgres.stop()
    try:
        yield
    finally:
        server.postgres.start()


def postgres_frozen(server):
    return server.postgres.frozen()


@contextmanager
def postgres_locked(server):
    with psycopg.connect(server.settings["database_url"]) as connection:
        connection.execute("LOCK TABLE head")
        yield


def postgres_full(server):
    return _refusing(server, "disk_full")


def postgres_read_only(server):
    return _refusing(server, "read_only_sql_transaction")


@contextmanager
def _refusing(server, condition):
    with psycopg.connect(server.settings["database_url"], autocommit=True) as connection:
        connection.execute(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql "
            f"AS 'BEGIN RAISE {condition}; END'; "
            "CREATE TRIGGER refuse BEFORE INSERT ON events EXECUTE FUNCTION refuse()"
        )
        try:
            yield
        finally:
            connection.execute("DROP FUNCTION refuse CASCADE")


OUTAGES = [
    sqlite_locked,
    sqlite_full,
    postgres_down,
    postgres_frozen,
    postgres_locked,
    postgres_full,
    postgres_read_only,
]


@pytest.mark.parametrize("outage", OUTAGES)
def test_selects_are_answered_feedback_is_turned_away_and_both_recover(request, outage):
    server = request.getfixturevalue(f"on_{outage.__name__.partition('_')[0]}")
    client, secret = server.client, fresh()
    earlier = {"dialogue_id": fresh(), "decision_id": fresh()}
    asked = {"dialogue_id": earlier["dialogue_id"], "decision_id": fresh()}
    asked["messages"] = [{"role": "user", "content": secret}]
    reward = {"decision_id": earlier["decision_id"], "feedback_id": "f", "reward": 1}
    before = select(client, **earlier)
    wait_logging(client)
    with Reader([server.url]) as reader:
        with outage(server):
            answers = [select(client, **asked), select(client, **asked), select(client, **earlier)]
            turned_away = post(client, "/v1/feedback", **reward)
            assert client.get("/healthz").is_success
            assert client.get("/readyz").is_success
        wait_logging(client)
        assert feedback(client, **reward) in ("recorded", "duplicate")
        assert not stream_faults(client, reader)

    first, retried, repeated = answers
    assert (first["logged"], first["turn"], first["fallback"]) == (False, None, None)
    assert (retried["index"], repeated["index"]) == (first["index"], before["index"])
    assert (turned_away.status_code, turned_away.headers["retry-after"]) == (503, "1")
    messages = client.get(f"/v1/dialogues/{earlier['dialogue_id']}").json()["messages"]
    stored = [(m["decision_id"], m["sent"], m.get("reward")) for m in messages if "sent" in m]
    assert stored == [
        (earlier["decision_id"], before["index"], 1),
        (asked["decision_id"], first["index"], None),
    ]
    log = server.log.read_text()
    assert secret not in log
    assert PASSWORD not in log + turned_away.text


@pytest.mark.parametrize("outage", [postgres_down, postgres_frozen])
def test_status_says_503_and_metrics_still_answer(on_postgres, outage):
    client = on_postgres.client
    with outage(on_postgres), ThreadPoolExecutor() as pool:
        seen, metrics = pool.map(client.get, ["/v1/status", "/metrics"])
    assert seen.status_code == 503
    assert PASSWORD not in seen.text
    assert "nextact_database_up 0.0" in metrics.text
    wait_for(lambda: "nextact_database_up 1.0" in client.get("/metrics").text, pause=0.2)


def test_a_policy_that_cannot_be_loaded_falls_back_to_the_first_candidate(on_postgres):
    with postgres_down(on_postgres):
        answer = select(on_postgres.client, policy="never-loaded@1", candidates=["", "a", "b"])
    assert answer["index"] == 1
    assert "database" in answer["fallback"]
    wait_logging(on_postgres.client)


def test_a_reader_that_stalls_costs_no_memory_and_misses_nothing(on_sqlite):
    client, process = on_sqlite.client, main_process(on_sqlite)

    def write(count):
        heavy = [{"text": "a", "payload": "x" * (1 << 19)}]
        ids = [select(client, candidates=heavy)["decision_id"] for _ in range(count)]
        return ids, megabytes(process)

    with client.stream("GET", "/v1/turns/stream") as stream:
        (first, stalled), (second, later) = write(40), write(100)
        events = islice(events_in(stream.iter_lines()), 140)
        assert [event.data["decision_id"] for event in events] == first + second
    assert later - stalled < 25  # The second batch was 50 MiB.


def test_the_queue_is_bounded_and_says_what_it_dropped(on_sqlite):
    client, process = on_sqlite.client, main_process(on_sqlite)
    heavy = json.dumps({"candidates": [{"text": "a", "payload": "x" * (4 << 20)}]})

    def flood(count):
        with ThreadPoolExecutor(4) as pool:
            sent = pool.map(lambda _: client.post("/v1/select", content=heavy), range(count))
            assert all(response.status_code == 200 for response in sent)
        return megabytes(process)

    wait_logging(client)
    before = status(client)
    with sqlite_locked(on_sqlite):
        full, later = flood(24), flood(40)
        assert post(client, "/v1/feedback", dialogue_id="d", reward=1).status_code == 503
    wait_for(lambda: not status(client)["queue"]["writes"], pause=0.2)
    after = status(client)
    assert later - full < 80  # The second flood was 160 MiB.
    assert after["dropped"] - before["dropped"] == 64 - (after["turns"] - before["turns"]) >= 40


def test_an_orderly_stop_commits_what_was_queued(on_postgres):
    """The server is gone afterwards, so this comes last."""
    wait_logging(on_postgres.client)
    with postgres_locked(on_postgres):
        answer = select(on_postgres.client)
        on_postgres.process.terminate()
        time.sleep(0.5)
    assert on_postgres.process.wait(60) == 0
    assert not answer["logged"]
    with psycopg.connect(on_postgres.settings["database_url"]) as connection:
        query = "SELECT count(*) FROM events WHERE decision_id = %s"
        assert connection.execute(query, [answer["decision_id"]]).fetchone() == (1,)
