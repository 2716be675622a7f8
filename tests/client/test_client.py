import asyncio
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing
from pathlib import Path

import numpy as np
import pytest
from openai.types.chat import ChatCompletion

from benchmarks.server import wait_for
from nextact_client import AsyncClient, Client, FeedbackEvent, Refused, TurnEvent, Unreachable
from nextact_storage.database import Database
from nextact_storage.log.reading import all_ledgers

ROOT = Path(__file__).parents[2]
HI = [{"role": "user", "content": "Hi"}]
CALL = {"id": "1", "type": "function", "function": {"name": "track", "arguments": "{}"}}
REPLIES = [{"content": "Hello"}, {"content": None, "tool_calls": [CALL]}, {"refusal": "I cannot"}]
CHOICES = ChatCompletion.model_validate(
    {
        **{"id": "c", "created": 0, "model": "m", "object": "chat.completion"},
        "choices": [
            {"index": n, "finish_reason": "stop", "message": {"role": "assistant", **reply}}
            for n, reply in enumerate(REPLIES)
        ],
    }
).choices


def test_a_decision_is_typed_and_gives_back_the_callers_own_candidate(client, turns):
    candidates = [{"text": "Hi \ud83d", "confidence": np.float32(0.5)}, "b"]
    decision = client.select(HI, candidates, policy="first", explain=True)
    assert decision.chosen is candidates[0]
    assert (decision.text, decision.logged, decision.policy.name) == ("Hi \ufffd", True, "first")
    assert len(decision.scores) == len(decision.explanation.candidates) == 2
    assert client.feedback(decision.decision_id, label="up", feedback_id=0) == "recorded"
    assert client.feedback(decision.decision_id, label="up", feedback_id=0) == "duplicate"
    assert turns(decision.dialogue_id)[0]["label"] == 5


@pytest.mark.parametrize(
    "choices", [CHOICES, [c.message for c in CHOICES], [c.model_dump() for c in CHOICES]]
)
def test_openais_choices_and_messages_are_taken_as_they_are(client, turns, choices):
    photo = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * (17 << 20)}}
    dialogue = client.dialogue(messages=[CHOICES[0].message])
    dialogue.user([{"type": "text", "text": "Where is this?"}, photo])
    dialogue.select(choices, sent=1)
    assert dialogue.messages[-1]["tool_calls"] == [CALL]
    [turn] = turns(dialogue.id)
    assert turn["candidates"] == [{"text": "Hello"}, {"source": "track"}, {"text": "I cannot"}]


def test_a_dialogue_keeps_the_history_that_the_user_saw(client, turns):
    dialogue = client.dialogue(user_id=7)
    dialogue.user("Hi")
    dialogue.select(["draft"])
    replaced = dialogue.last.decision_id
    dialogue.select(["a", "b"], regenerate=True, policy="first")
    dialogue.feedback(sent=1)
    dialogue.user("And?")
    dialogue.select(["unlogged"], dry_run=True)
    dialogue.select([{"source": "llm"}])
    dialogue.feedback(text="c", rating=4)
    assert [each["content"] for each in dialogue.messages] == ["Hi", "b", "And?", "c"]
    logged = turns(dialogue.id)
    assert [turn["content"] for turn in logged] == ["draft", "b", "c"]
    assert logged[1]["replaces"] == replaced


def test_a_wrong_request_is_raised_and_not_kept(client):
    with pytest.raises(Refused, match="422: lable"):
        client.feedback("x", lable=4)
    with pytest.raises(Refused, match="reward"):
        client.feedback("x", reward=float("nan"))
    with pytest.raises(Refused, match="fallback"):
        client.select(HI, ["a", ""], fallback=1)
    with pytest.raises(TypeError, match="not one string"):
        client.dialogue().select("yes")
    with pytest.raises(Refused, match="404"):
        client.request("GET", "/v1/policies/nobody")
    assert client.waiting == 0


def test_threads_share_a_client(client, turns):
    name = client.dialogue().id
    with ThreadPoolExecutor(8) as pool:
        made = list(pool.map(lambda n: client.select(HI, [str(n)], dialogue_id=name), range(24)))
    assert [each.text for each in made] == [str(n) for n in range(24)]
    assert sorted(each.turn for each in made) == list(range(24))


@pytest.mark.parametrize(
    "outage", ["stopped", "hung", "dripping", "answers_lost", "bad_gateway", "login_page"]
)
def test_after_an_outage_each_turn_is_logged_once_as_it_was_sent(link, turns, outage):
    """Without one deadline over the whole call, `hung` and `dripping` would never return."""
    link.become(outage)
    with Client(link.url, deadline=0.1) as client:
        dialogue = client.dialogue()
        for number in range(3):
            dialogue.user(f"question {number}")
            decision = dialogue.select(["", "a", "b", "c"], fallback=number + 1, policy="first")
            assert (decision.index, decision.logged) == (number + 1, False)
            assert "out of reach" in decision.fallback
            assert dialogue.feedback(reward=number + 1) == "queued"
        with pytest.raises(Unreachable):
            client.request("GET", "/v1/status", deadline=0.05)
        link.become("up")
        assert client.flush(60)
        assert (client.waiting, client.lost) == (0, 0)
    logged = [(turn["content"], turn["reward"]) for turn in turns(dialogue.id)]
    assert logged == [("a", 1), ("b", 2), ("c", 3)]
    assert not any("probability" in turn for turn in turns(dialogue.id)[1:])


def test_a_turn_whose_answer_was_lost_is_corrected_to_what_was_sent(api, link, turns):
    link.become("answers_lost")
    with Client(link.url, deadline=0.5) as client:
        decision = client.select(HI, ["a", "b"], fallback=1, policy="first")
        wait_for(lambda: api.get(f"/v1/dialogues/{decision.dialogue_id}").is_success)
        link.become("up")
        assert client.flush(60)
    [turn] = turns(decision.dialogue_id)
    assert (turn["index"], turn["sent"], "probability" in turn) == (0, 1, False)


def test_with_the_database_locked_the_policy_still_chooses_and_order_is_kept(start_server):
    server = start_server(["--no-worker"], deadline_ms=50, api_key="secret")
    with Client(server.url, "wrong") as client, pytest.raises(Refused, match="401"):
        client.request("POST", "/v1/select", {"candidates": ["a"]})
    with Client(server.url, "secret", deadline=60) as client:
        dialogue, sent = client.dialogue(), []
        database = Database.in_folder(server.folder)
        with closing(database):
            with database.write():
                for number in range(3):
                    dialogue.user(f"question {number}")
                    decision = dialogue.select(list("abcdef"), policy="random")
                    assert (decision.fallback, decision.logged) == (None, False)
                    sent.append(decision.index)
                    assert dialogue.feedback(reward=1) == "queued"
                server.kill()  # With it goes the write that it had promised to retry.
            server.start()
            assert client.flush(60)
            [ledger] = all_ledgers(database)
    logged = [(turn.sent, turn.reward, round(turn.probability, 3)) for turn in ledger.turns]
    assert logged == [(index, 1, 0.167) for index in sent]


def test_a_cancelled_select_is_logged_as_nothing_sent(link, turns):
    async def cancel():
        async with AsyncClient(link.url, deadline=60) as client:
            dialogue = client.dialogue()
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(dialogue.select(["a"]), 0.05)
            link.become("up")
            assert await client.flush(60)
            return dialogue.id

    link.become("hung")
    [turn] = turns(asyncio.run(cancel()))
    assert "sent" not in turn


def test_what_waits_is_bounded_and_what_is_lost_is_told(link, monkeypatch, caplog):
    monkeypatch.setattr("nextact_client.outbox.MAX_BYTES", 250)
    link.become("stopped")
    client = Client(link.url, deadline=0.01)
    receipts = [client.feedback("x", reward=1) for _ in range(5)]
    assert receipts == ["queued"] * client.waiting + ["lost"] * client.lost
    assert min(client.waiting, client.lost) > 0
    client.close(0)
    assert "further reports are lost" in caplog.text
    assert "never confirmed" in caplog.text


def test_an_erased_turn_is_given_up(api, client):
    decision = client.select(HI, ["a"])
    api.delete(f"/v1/dialogues/{decision.dialogue_id}").raise_for_status()
    client.select(HI, ["a"], decision_id=decision.decision_id)
    assert client.flush(60)
    assert client.lost == 1


def test_a_stream_resumes_with_no_gap_and_no_repeat(client, link):
    dialogue, seen = client.dialogue(), []
    with Client(link.url) as reader:
        events = (each for each in reader.stream("0") if each.dialogue_id == dialogue.id)
        for number in range(3):
            link.become("stopped")
            dialogue.select([str(number)])
            dialogue.feedback(reward=number)
            link.become("up")
            seen += [next(events), next(events)]
    assert [type(each) for each in seen] == [TurnEvent, FeedbackEvent] * 3
    assert [each.turn for each in seen[::2]] == [each.reward for each in seen[1::2]] == [0, 1, 2]
    assert list(events) == []


def test_a_bad_cursor_is_raised(api):
    async def first():
        async with AsyncClient(str(api.base_url)) as client, aclosing(client.stream("x")) as events:
            await anext(events)

    with pytest.raises(Refused, match="cursor"):
        asyncio.run(first())


FORKING = """
import os, sys
from nextact_client import Client
assert not {"torch", "numpy", "pydantic", "nextact_service"} & set(sys.modules)
client = Client(deadline=60)
dialogue = client.dialogue()
dialogue.select(["parent"])
if os.fork() == 0:
    dialogue.select(["child"])
    sys.exit()
os.wait()
dialogue.select(["parent again"])
print(dialogue.id)
"""


def test_it_is_light_survives_a_fork_and_need_not_be_closed(api, turns):
    variables = os.environ | {"NEXTACT_URL": str(api.base_url)}
    done = subprocess.run(
        [sys.executable, "-c", FORKING], env=variables, capture_output=True, text=True, check=True
    )
    said = [turn["candidates"][0]["text"] for turn in turns(done.stdout.strip())]
    assert said == ["parent", "child", "parent again"]


@pytest.mark.parametrize("page", ["docs/client.md", "client/README.md"])
def test_the_manuals_code_works_as_pasted(api, page, monkeypatch, capsys):
    monkeypatch.setenv("NEXTACT_URL", str(api.base_url))
    for code in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S):
        exec(code.replace("d1", page), {})
    assert capsys.readouterr().out in ("Sorry to hear that!\n", "What is your order number?\n")
