"""The examples run as a user would run them, against a real server and a mock LLM."""

import io
import json
import math
import re
import runpy
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from benchmarks.server import running

EXAMPLES = Path(__file__).parents[2] / "examples"


class Llm(BaseHTTPRequestHandler):
    """Both models can add. Only `large` can multiply."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        asked = request["messages"][-1]["content"]
        numbers = [int(each) for each in re.findall(r"\d+", asked)]
        can = "Multiply" in asked and request["model"] == "large"
        answer = (math.prod(numbers) if can else sum(numbers)) if numbers else asked
        replies = [f"Reply {'abcd'[n]}: {answer}" for n in range(request.get("n", 1))]
        choices = [
            {"index": n, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
            for n, text in enumerate(replies)
        ]
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"id": "c", "choices": choices}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def llm():
    with ThreadingHTTPServer(("127.0.0.1", 0), Llm) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


@pytest.fixture(scope="module")
def service():
    with running(["--no-worker"]) as server:
        yield server


@pytest.fixture
def run(service, llm, monkeypatch, capsys):
    """Gives what an example printed, and the dialogues that it logged."""
    variables = {"NEXTACT_URL": service.url, "OPENAI_BASE_URL": llm, "OPENAI_API_KEY": "mock"}
    for name, value in (variables | {"NO_PROXY": "*"}).items():
        monkeypatch.setenv(name, value)

    def log():
        return [json.loads(line) for line in service.client.get("/v1/export").iter_lines()]

    def run(name, *arguments, typed=""):
        before = len(log())
        monkeypatch.setattr("sys.argv", [name, *arguments])
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out, log()[before:]

    return run


def test_best_of_n_sends_one_of_the_drafts_and_passes_on_feedback(run):
    shown, [first, second] = run("best_of_n.py", "small", typed="Hi\n/down\nHelp\n/rate 4\nAgain\n")
    replies = [each for each in first["messages"] + second["messages"] if "candidates" in each]
    assert shown.splitlines() == [reply["content"] for reply in replies]
    assert [len(reply["candidates"]) for reply in replies] == [4, 4, 4]
    assert [reply.get("label") for reply in replies] == [1, None, None]
    assert (first["rating"], len(first["messages"])) == (4, 5)


def test_routing_reports_each_models_words_and_reward(run):
    shown, dialogues = run("routing.py", "small", "large", "--questions", "12")
    assert len(dialogues) == 12
    assert "questions went to" in shown
    for asked, reply in (each["messages"] for each in dialogues):
        assert reply["content"].startswith("Reply a")
        assert reply["reward"] == (reply["source"] == "large" or "plus" in asked["content"])


def test_the_faq_bot_goes_from_shadow_mode_to_a_test(run, service):
    shown, dialogues = run("faq_bot.py", "--shadow", "5", "--test", "30")
    replies = [each["messages"][-1] for each in dialogues]
    assert [(reply.get("shadow"), reply["sent"]) for reply in replies[:5]] == [(True, 0)] * 5
    assert {reply["experiment"]["arm"] for reply in replies[5:]} == {"first", "default"}
    [experiment] = service.client.get("/v1/experiments").json()["experiments"]
    assert experiment["status"] == "stopped"
    assert "A/B test: " in shown


def test_slot_filling_logs_features_and_rewards(run):
    shown, dialogues = run("slot_filling.py", "--dialogues", "8")
    rewards = [turn["reward"] for each in dialogues for turn in each["messages"]]
    assert f"mean reward {sum(rewards) / 8:.1f}" in shown
    assert all(each["ended"] and each["messages"][-1]["source"] == "book" for each in dialogues)
    assert dialogues[0]["messages"][0]["features"] == {"weakest": 0, "date": 0, "guests": 0}
