"""However a server is stopped, nothing that it acknowledged is lost and nothing is left behind."""

import socket

import httpx2
import psutil

from benchmarks.drill.audit import broken_promises, stream_faults
from benchmarks.drill.deployment import spawned
from benchmarks.drill.reader import Reader
from benchmarks.drill.traffic import Traffic
from benchmarks.server import wait_for
from tests.faults.calls import assert_nothing_is_left, command, select, status


def test_kill_9_under_load_loses_nothing_and_a_stream_resumes(start_server):
    server = start_server(["--no-worker"])
    with Reader([server.url]) as reader:
        with Traffic([server.url], selects_a_second=200, bots=8) as traffic:
            wait_for(lambda: len(traffic.logged) >= 100)
            with traffic.excusing(server.url):
                server.kill()
                server.start()
            so_far = len(traffic.logged)
            wait_for(lambda: len(traffic.logged) >= so_far + 50)
        assert not broken_promises(server.client, traffic)
        assert not stream_faults(server.client, reader)
    assert reader.connections >= 2


def test_metrics_add_up_over_processes_one_of_which_dies_and_sigterm_closes_streams(start_server):
    server = start_server(["--no-worker", "--workers", "2"])
    wait_for(lambda: status(server.client)["api_processes"] == 2, pause=0.2)
    first, other = spawned(server)
    first.suspend()  # So the other one counts these five, and this one the next three.
    with httpx2.Client(base_url=server.url, trust_env=False, timeout=60) as client:
        for _ in range(5):
            select(client, dry_run=True)
    other.kill()
    first.resume()
    with httpx2.Client(base_url=server.url, trust_env=False, timeout=60) as client:
        for _ in range(3):
            select(client, dry_run=True)
        metrics = client.get("/metrics").text.splitlines()
    assert "nextact_selects_total 8.0" in metrics
    labels = 'method="POST",route="/v1/select",status="200"'
    assert f"nextact_request_seconds_count{{{labels}}} 8.0" in metrics
    wait_for(lambda: len(set(spawned(server)) - {other}) == 2, pause=0.2)

    children = psutil.Process(server.process.pid).children(recursive=True)
    with httpx2.stream(
        "GET", f"{server.url}/v1/turns/stream", trust_env=False, timeout=60
    ) as stream:
        server.process.terminate()
        assert stream.read().startswith(b"id: ")  # A stream that is cut off would raise.
    assert server.process.wait(60) == 0
    assert_nothing_is_left(server, children)


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = command(tmp_path, "serve", "--no-worker", port=port)
    assert done.returncode == 1
    assert f"cannot listen on 127.0.0.1:{port}" in done.stderr
