"""What a backup keeps, and what erasure and retention do not."""

import io
import json
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select as select_rows

from benchmarks.drill.traffic import Traffic
from benchmarks.server import running, train, wait_for, wait_settled
from nextact_models.dialogue.situation import Candidate
from nextact_service.errors import Busy
from nextact_service.logs import erasing
from nextact_service.logs.erasing import erase_user
from nextact_service.logs.importing import import_dialogues
from nextact_service.settings import Settings
from nextact_storage.log.appending import Decision, append
from nextact_storage.log.events import Decided
from nextact_storage.log.head import read_head
from nextact_storage.tables import metadata
from tests.faults.calls import (
    PATIENT,
    close_to,
    command,
    feedback,
    fresh,
    import_,
    labelled,
    select,
    status,
    values,
)

OLD, RECENT, USER, DIALOGUE, KEPT = (f"secret{fresh()}" for _ in range(5))


def connect(storage):
    return closing(Settings(_env_file=None, **storage).connect())


def spoken(secret, days_ago):
    when = (datetime.now(UTC) - timedelta(days=days_ago)).isoformat()
    reply = {"role": "assistant", "content": secret, "time": when}
    return {"id": secret, "messages": [{"role": "user", "content": secret}, reply]}


def decision(secret, turn):
    """Training reports may cite a decision's id, so this one does not hold the secret."""
    return f"{secret[-8:]}-{turn}"


def converse(client, secret, **ids):
    """Puts the secret wherever a caller's words can go."""
    asked = {
        "messages": [{"role": "user", "content": f"{secret} " * 500}],
        "candidates": [{"text": secret, "payload": secret}, {"text": f"{secret}?"}],
        "features": {"name": secret},
    }
    for turn in range(2):
        about = {"decision_id": decision(secret, turn)}
        select(client, **about, **asked, **ids)
        feedback(client, **about, feedback_id=secret, text=secret, reward=1)
    feedback(client, dialogue_id=ids["dialogue_id"], decision_id=decision(secret, 2), text=secret)
    return asked


@pytest.fixture(scope="module")
def server(empty_storage):
    """It has dialogues, a trained version, online weights and a running experiment."""
    storage = empty_storage()
    with connect(storage) as database:
        database.migrate()
        lines = "\n".join(map(json.dumps, [spoken(OLD, 31), spoken(RECENT, 29)]))
        assert import_dialogues(database, io.BufferedReader(io.BytesIO(lines.encode()))).imported
    with running(retention_days=30, deadline_ms=PATIENT, **storage) as server:
        client, server.storage = server.client, storage
        client.patch("/v1/policies/default", json={"retrain": False}).raise_for_status()
        arms = [{"policy": "default"}, {"policy": "first"}]
        experiment = {"name": "trial", "unit": "user", "arms": arms}
        client.post("/v1/experiments", json=experiment).raise_for_status()
        import_(client, labelled(12))
        server.asked = {
            secret: converse(client, secret, dialogue_id=f"d{secret}", user_id=f"u{secret}")
            for secret in (USER, DIALOGUE, KEPT)
        }
        assert train(client, promote="always")["promoted"]
        feedback(client, decision_id=select(client)["decision_id"], reward=1)
        wait_settled(client, 120)
        yield server


def tables(storage):
    with connect(storage) as database, database.snapshot() as connection:
        return {
            table.name: connection.execute(select_rows(table).order_by(*table.primary_key)).all()
            for table in metadata.sorted_tables
        }


def places(server, secret):
    """The tables and files that hold it."""
    found = {
        name: b"".join(v if isinstance(v, bytes) else str(v).encode() for r in rows for v in r)
        for name, rows in tables(server.storage).items()
    }
    files = [server.log, *server.storage.get("data_dir", server.folder).glob("nextact.db*")]
    found |= {path.name: path.read_bytes() for path in files}
    return [place for place, content in found.items() if secret.encode() in content]


def test_retention_erases_what_is_older_and_nothing_else(server):
    wait_for(lambda: not places(server, OLD), 60, pause=0.5)
    assert "events" in places(server, RECENT)


@pytest.mark.parametrize(
    ("secret", "route"),
    [(USER, f"/v1/users/u{USER}"), (DIALOGUE, f"/v1/dialogues/d{DIALOGUE}")],
    ids=["user", "dialogue"],
)
def test_erased_text_is_in_no_table_or_file_and_late_calls_bring_none_back(server, secret, route):
    client, ids = server.client, {"dialogue_id": f"d{secret}", "user_id": f"u{secret}"}
    assert {"events", "dialogues", "pending"} <= set(places(server, secret))
    assert client.delete(route).json() == {"erased": 1}
    assert places(server, secret) == []

    retried = select(client, decision_id=decision(secret, 0), **server.asked[secret], **ids)
    assert not retried["logged"]
    feedback(client, dialogue_id=ids["dialogue_id"], text=secret, rating=1)
    for turn in (1, 2):
        feedback(client, decision_id=decision(secret, turn), text=secret)
    feedback(client, decision_id="never logged", dialogue_id=ids["dialogue_id"], text=secret)
    wait_settled(client, 120)
    assert places(server, secret) == []
    for path in ("policies/default", "trainings", "experiments/trial", "export", "turns"):
        assert secret not in client.get(f"/v1/{path}").raise_for_status().text
    assert "events" in places(server, KEPT)


def test_a_write_that_was_queued_before_an_erasure_is_not_logged_after_it(server):
    client, secret = server.client, fresh()
    queued = unwritten(secret, time.time())
    assert client.delete(f"/v1/users/{secret}").json() == {"erased": 0}
    with connect(server.storage) as database, database.write() as connection:
        assert append(connection, [queued], time.time()) == [None]
    feedback(client, decision_id=queued.id, text=secret)
    assert places(server, secret) == []
    assert select(client, user_id=secret)["logged"]  # The user may come back.


def unwritten(user_id, now):
    decided = Decided(candidates=[Candidate(user_id)], sent=0)
    return Decision(fresh(), fresh(), user_id, now, [], decided, may_exist=False)


def test_a_backup_restores_into_the_other_kind_of_database(
    server, postgres, start_server, tmp_path
):
    client, file = server.client, tmp_path / "backup.db"
    wait_settled(client, 120)
    routes = ["/v1/export", "/v1/turns", "/v1/policies", "/v1/trainings"]
    before = [client.get(route).content for route in routes]
    arms = client.get("/v1/experiments/trial").json()["arms"]
    saved = command(tmp_path, "backup", file, "--json", **server.storage)
    assert json.loads(saved.stdout) == {"turns": status(client)["turns"]}
    assert file.stat().st_mode & 0o077 == 0

    target = {"data_dir": tmp_path / "restored"}
    if "data_dir" in server.storage:
        target = {"database_url": postgres.new_database()}
    assert command(tmp_path, "restore", file, **target).returncode == 0
    moved = start_server(["--no-worker"], deadline_ms=PATIENT, **target).client
    assert [moved.get(route).content for route in routes] == before
    assert moved.get("/v1/experiments/trial").json()["arms"] == arms
    assert values(moved, policy="default") == close_to(values(client, policy="default"))
    returning = {"user_id": f"u{KEPT}", "dry_run": True}
    assert select(moved, **returning)["experiment"] == select(client, **returning)["experiment"]
    # Tables that number their own rows go on from where they were.
    assert feedback(moved, decision_id=fresh(), reward=1) == "pending"
    assert moved.post("/v1/policies/default/rollback").json()["live"] == 0
    assert select(moved, dialogue_id=f"d{KEPT}")["turn"] == 2

    again = command(tmp_path, "restore", file, **target)
    assert (again.returncode, "not empty" in again.stderr) == (1, True)


def test_a_backup_under_load_holds_one_moment(server, tmp_path):
    with Traffic([server.url], selects_a_second=40) as traffic:
        wait_for(lambda: traffic.rewards)
        promised = set(traffic.logged)
        done = command(tmp_path, "backup", tmp_path / "nextact.db", **server.storage)
    assert done.returncode == 0, done.stderr
    assert not traffic.failures
    copy = tables({"data_dir": tmp_path})
    turns = [event.decision_id for event in copy["events"] if event.kind == "turn"]
    assert promised <= set(turns)
    assert copy["head"][0].position == copy["events"][-1].position
    assert copy["head"][0].turns == len(turns) == sum(each.turns for each in copy["dialogues"])


def test_a_missing_database_and_a_damaged_backup_are_refused(tmp_path):
    file = tmp_path / "backup.db"
    missing = command(tmp_path, "backup", file, data_dir=tmp_path)
    assert (missing.returncode, "there is no database" in missing.stderr) == (1, True)
    with connect({"data_dir": tmp_path / "good"}) as database:
        database.migrate()
    whole = database.path.read_bytes()
    file.write_bytes(whole[:-8192] + b"\xff" * 8192)
    damaged = command(tmp_path, "restore", file, data_dir=tmp_path / "new")
    assert (damaged.returncode, "damaged" in damaged.stderr) == (1, True)


def test_an_erasure_that_a_long_read_holds_up_says_so_and_can_be_repeated(tmp_path, monkeypatch):
    monkeypatch.setattr(erasing, "_SCRUB_SECONDS", 0.0)
    with connect({"data_dir": tmp_path}) as database:
        database.migrate()
        with database.write() as connection:
            append(connection, [unwritten(USER, time.time())], time.time())
        with database.snapshot() as reading:
            read_head(reading)
            with pytest.raises(Busy, match="repeat"):
                erase_user(database, USER, time.time())
        erase_user(database, USER, time.time())
        assert not any(USER.encode() in path.read_bytes() for path in tmp_path.iterdir())
