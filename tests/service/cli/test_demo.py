import os
import re
import signal
import socket
import subprocess

import httpx2
import pytest

from benchmarks.server import COMMAND, environment


def test_the_demo_plays_an_experiment_and_leaves_nothing_behind_after_ctrl_c(tmp_path):
    # It must touch neither the folder nor the key of a real deployment.
    settings = environment(data_dir=tmp_path / "real", admin_key="secret")
    with subprocess.Popen(
        [*COMMAND, "demo"],
        env=settings | {"TMPDIR": str(tmp_path)},
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as demo:
        try:
            found = (re.match(r"Dashboard: (http://[^/]+)/", line) for line in demo.stdout)
            url = next(filter(None, found))[1]
            assert any(re.fullmatch(r" +25( +\d\.\d\d){2}\n", line) for line in demo.stdout)
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
                assert "nextact" in client.get("/").text
                arms = client.get("/v1/experiments/help-desk").json()["arms"]
            assert [arm["name"] for arm in arms if arm["rated"]] == ["default", "starter"]
            assert len(list(tmp_path.glob("nextact-demo-*"))) == 1
        finally:
            os.killpg(demo.pid, signal.SIGINT)
            # The pipe closes only once every process that the demo started has gone.
            rest, _ = demo.communicate()
    assert (demo.returncode, re.sub(r"[\d. \n]", "", rest)) == (0, "")
    assert not [*tmp_path.glob("nextact-demo-*"), *tmp_path.glob("real")]
    with httpx2.Client(trust_env=False) as client, pytest.raises(httpx2.ConnectError):
        client.get(url)


def test_a_port_in_use_is_a_one_line_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = subprocess.run(
            [*COMMAND, "demo", "--port", str(port)],
            env=environment() | {"TMPDIR": str(tmp_path)},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 1
    assert re.fullmatch(rf"nextact: cannot listen on 127.0.0.1:{port}: .*\n", done.stderr)
    assert not list(tmp_path.iterdir())
