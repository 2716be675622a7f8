"""Two replicas and two workers, on PostgreSQL and Redis, act as one service."""

import json
import os
import selectors
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import psutil
import psycopg
import pytest
import redis

from benchmarks.backends import Postgres, Redis
from benchmarks.drill.audit import broken_promises, logged_turns, stream_faults
from benchmarks.drill.deployment import deployed
from benchmarks.drill.reader import Reader, events_in
from benchmarks.drill.traffic import Traffic
from benchmarks.server import wait_for, wait_settled
from nextact_service.supervisor import allow_connections
from nextact_storage.bus import RedisBus
from tests.faults.calls import (
    PATIENT,
    REPLIES,
    begin_select,
    close_to,
    feedback,
    fresh,
    import_,
    labelled,
    select,
    status,
    try_select,
    values,
)


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    with Postgres(durable=False) as postgres, Redis() as cache:
        urls = {"database_url": postgres.new_database(), "redis_url": cache.url}
        with deployed(tmp_path_factory.mktemp("replicas"), deadline_ms=PATIENT, **urls) as parts:
            parts.postgres, parts.redis, parts.database_url = postgres, cache, urls["database_url"]
            parts.clients = [replica.client for replica in parts.replicas]
            parts.urls = [replica.url for replica in parts.replicas]
            parts.clients[0].patch("/v1/policies/default", json={"retrain": False})
            yield parts


def query(parts, statement):
    with psycopg.connect(parts.database_url) as connection:
        return connection.execute(statement).fetchall()


def assert_feedback_to_one_moves_the_other(parts):
    one, other = parts.clients
    candidates = [{"source": fresh()}, {"source": fresh()}]
    wait_settled(one, 120)
    before = values(other, candidates=candidates)
    for sent in (0, 1) * 3:
        answer = select(one, candidates=candidates, sent=sent)
        feedback(one, decision_id=answer["decision_id"], reward=2 * sent)
    wait_settled(one, 120)
    after = values(other, candidates=candidates)
    assert after[1] - after[0] > before[1] - before[0] + 0.01
    assert after == close_to(values(one, candidates=candidates))


def test_four_processes_that_start_at_once_migrate_once_and_one_worker_leads(parts):
    assert query(parts, "SELECT count(*) FROM head") == [(1,)]
    assert query(parts, "SELECT count(*) FROM alembic_version") == [(1,)]
    assert query(parts, "SELECT role FROM processes WHERE leader") == [("worker",)]
    wait_for(lambda: status(parts.clients[1])["api_processes"] == 2)


def test_selects_that_race_in_one_dialogue_get_distinct_turns(parts):
    dialogue_id = fresh()
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda each: select(each, dialogue_id=dialogue_id), parts.clients * 12)
        assert sorted(answer["turn"] for answer in answers) == list(range(24))


def test_retries_that_race_on_both_replicas_get_one_answer_and_count_once(parts):
    ids = {"decision_id": fresh(), "dialogue_id": fresh()}
    reward = {"decision_id": ids["decision_id"], "feedback_id": "f", "reward": 1}
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda each: select(each, **ids), parts.clients * 4))
        receipts = list(pool.map(lambda each: feedback(each, **reward), parts.clients * 4))
    assert answers == answers[:1] * 8
    assert sorted(receipts) == ["duplicate"] * 7 + ["recorded"]
    assert logged_turns(parts.clients[0]).count(ids["decision_id"]) == 1
    assert try_select(parts.clients[1], **ids, candidates=["another"]).status_code == 409


def test_the_draw_depends_on_the_decision_id_and_the_stored_answer_wins(parts):
    one, other = parts.clients

    def draws(client):
        asked = {"policy": "random", "dry_run": True}
        return [select(client, decision_id=number, **asked)["index"] for number in range(20)]

    assert draws(one) == draws(other)
    assert len(set(draws(one))) == len(REPLIES)
    decision_id = fresh()
    first = select(one, decision_id=decision_id)
    feedback(one, decision_id=decision_id, reward=-1)
    wait_settled(one, 120)
    assert values(other) != close_to([score["value"] for score in first["scores"]])
    assert select(other, decision_id=decision_id) == first


def test_racing_writers_leave_no_gap_and_no_repeat_on_either_replica(parts):
    with Reader(parts.urls) as reader, Reader(parts.urls[::-1]) as other:
        with Traffic(parts.urls, selects_a_second=400, bots=12) as traffic:
            wait_for(lambda: len(traffic.logged) >= 200)
        assert not broken_promises(parts.clients[0], traffic)
        assert not stream_faults(parts.clients[0], reader)
        assert not stream_faults(parts.clients[1], other)


def test_a_cursor_outlives_the_erasure_of_the_newest_rows(parts):
    one, other = parts.clients
    with one.stream("GET", "/v1/turns/stream") as stream:
        doomed = select(one)
        cursor = next(events_in(stream.iter_lines())).id
    one.delete(f"/v1/dialogues/{doomed['dialogue_id']}").raise_for_status()
    following = select(one)["decision_id"]
    feedback(one, decision_id=following, label=4)
    resume = {"headers": {"Last-Event-ID": str(cursor)}, "params": {"after": 0}}
    with other.stream("GET", "/v1/turns/stream", **resume) as stream:
        events = events_in(stream.iter_lines())
        seen = [(each.kind, each.data["decision_id"]) for each in (next(events), next(events))]
    assert seen == [("turn", following), ("feedback", following)]
    assert_feedback_to_one_moves_the_other(parts)


@contextmanager
def flushed(cache):
    with redis.Redis.from_url(cache.url) as client:
        client.flushall()
        client.client_kill_filter(_type="pubsub")
    yield


@contextmanager
def down(cache):
    cache.stop()
    try:
        yield
    finally:
        cache.start()


@pytest.mark.parametrize("outage", [flushed, down, Redis.frozen])
def test_without_redis_nothing_fails_and_wake_ups_resume_after(parts, outage):
    one, other = parts.clients
    with closing(RedisBus(parts.redis.url)) as bus:
        listener = bus.listen("log")
        with outage(parts.redis), other.stream("GET", "/v1/turns/stream") as stream:
            answer = select(one)
            assert next(events_in(stream.iter_lines())).data["decision_id"] == answer["decision_id"]
            assert_feedback_to_one_moves_the_other(parts)
        listener.woken.clear()
        wait_for(lambda: select(one) and listener.woken.wait(0.2))
    with redis.Redis.from_url(parts.redis.url) as client:
        wait_for(lambda: client.pubsub_numsub("nextact")[0][1] == 4, pause=0.2)


def test_a_crowd_past_the_limit_gets_503_at_once_and_the_rest_are_served(parts):
    allow_connections()
    body = json.dumps({"candidates": ["a"], "policy": "first"}).encode()
    with ExitStack() as stack, selectors.DefaultSelector() as answered:
        with parts.postgres.frozen():
            crowd = [
                stack.enter_context(begin_select(parts.clients[0], body)) for _ in range(1_100)
            ]
            for caller in crowd:
                answered.register(caller, selectors.EVENT_READ)
            wait_for(lambda: len(answered.select(0)) >= 76)
        statuses = [caller.recv(12)[-3:] for caller in crowd]
    assert (statuses.count(b"200"), statuses.count(b"503")) == (1_024, 76)


def test_a_frozen_workers_job_is_taken_over_and_it_publishes_nothing_when_it_wakes(parts):
    client = parts.clients[0]
    import_(client, labelled(60))
    request = {"policy": "default", "algorithm": "supervised", "promote": "always"}
    job = client.post("/v1/trainings", json=request | {"max_turns": 60}).json()["id"]

    def is_in_a_job(worker):
        root = psutil.Process(worker.process.pid)
        started = "starting a job" in worker.log.read_text()
        return started and any(child.children() for child in root.children())

    stale = wait_for(lambda: next(filter(is_in_a_job, parts.workers), None))
    os.killpg(stale.process.pid, signal.SIGSTOP)
    query(parts, "UPDATE jobs SET lease_until = 0 RETURNING id")  # Spares waiting for it.
    route = f"/v1/trainings/{job}"
    wait_for(lambda: client.get(route).json().get("finished_at"), 300, pause=0.5)
    assert_feedback_to_one_moves_the_other(parts)
    os.killpg(stale.process.pid, signal.SIGCONT)
    wait_for(lambda: "a job ended" in stale.log.read_text(), pause=0.2)
    wait_for(lambda: status(client)["workers"] == 2, pause=0.2)

    assert query(parts, "SELECT status, attempts FROM jobs") == [("succeeded", 2)]
    assert query(parts, "SELECT policy, number FROM versions") == [("default", 1)]
    assert query(parts, "SELECT count(*) FROM processes WHERE leader") == [(1,)]
    assert_feedback_to_one_moves_the_other(parts)


def test_kill_9_to_a_replica_loses_nothing_and_its_reader_moves_to_the_other(parts):
    """It stays dead, so this comes last."""
    doomed, survivor = parts.replicas
    with Reader(parts.urls) as reader:
        with Traffic(parts.urls, selects_a_second=200, bots=8) as traffic:
            wait_for(lambda: len(traffic.logged) >= 50 and reader.turns)
            with traffic.excusing(doomed.url):
                doomed.kill()
                so_far = len(traffic.logged)
                wait_for(lambda: len(traffic.logged) >= so_far + 30)
                traffic.stop()
        assert not broken_promises(survivor.client, traffic)
        assert not stream_faults(survivor.client, reader)
    assert reader.connections >= 2
