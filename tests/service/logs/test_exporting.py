"""Export then import loses nothing, whatever a bot did."""

import asyncio
import io
from contextlib import closing, suppress
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from nextact_service.errors import Invalid
from nextact_service.feedback import FeedbackRequest
from nextact_service.formats.csv_export import export_csv
from nextact_service.formats.files import Hints, Reading
from nextact_service.logs.exporting import export, moment
from nextact_service.logs.importing import import_found
from nextact_service.selecting import SelectRequest
from nextact_service.serving.desk import Desk
from nextact_service.settings import Settings
from nextact_storage.log.reading import all_ledgers

WORDS = st.sampled_from(["yes", "no", "=1+1", "'-", ' "é",\r\n;', "", " "])
SOURCES = st.sampled_from(["faq", "tool"])
SCORES = st.sampled_from([1, 2.5, 5])
CALL = {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "tool"}}]}
MESSAGES = st.just(CALL) | st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "user", "assistant", "system", "bot"]), "content": WORDS}
)
CANDIDATES = WORDS | st.fixed_dictionaries(
    {},
    optional={
        "text": WORDS,
        "source": SOURCES,
        "cost": st.just(0.5),
        "explore": st.just(False),
        "payload": st.just({"a": [1, None]}),
    },
)
FEEDBACK = st.fixed_dictionaries(
    {"back": st.integers(0, 2)},
    optional={
        "label": SCORES,
        "index": st.integers(0, 1),
        "reward": st.sampled_from([0, -1.5, 0.1]),
        "rating": SCORES,
        "end": st.just(True),
        "sent": st.none() | st.integers(0, 1),
        "text": WORDS,
        "cost": st.sampled_from([0, 2]),
    },
)
TURNS = st.fixed_dictionaries(
    {
        "said": st.lists(MESSAGES, max_size=2),
        "history": st.sampled_from(["whole", "whole", "tail", "prompt", "regenerate"]),
        "echo": st.sampled_from(["same", "same", "reworded", "left out"]),
        "request": st.fixed_dictionaries(
            {"candidates": st.lists(CANDIDATES, min_size=1, max_size=3)},
            optional={
                "sent": st.just(0),
                "user_id": st.sampled_from(["ann", "bob"]),
                "features": st.just({"n": 1, "x": 0.5, "vip": True, "city": "Oslo"}),
            },
        ),
        "feedback": st.lists(FEEDBACK, max_size=2),
    }
)


async def play(desk, name, turns):
    history, decisions, before = [], [], []
    for number, turn in enumerate(turns):
        request = {"dialogue_id": name, "decision_id": f"{name}/{number}", "policy": "random"}
        if turn["history"] == "regenerate" and decisions:
            history, request["replaces"] = list(before), decisions[-1]
        else:
            history += turn["said"]
        before = list(history)
        prompt = [{"role": "system", "content": f"It is {number} o'clock"}]
        seen = {"tail": history[-2:], "prompt": prompt + history}.get(turn["history"], history)
        with suppress(Invalid):
            answer = await desk.select(
                SelectRequest(messages=seen, **request, **turn["request"]), 0
            )
            decisions.append(answer["decision_id"])
            words = (
                "in other words" if turn["echo"] == "reworded" else answer["candidate"].get("text")
            )
            if turn["echo"] != "left out":
                history.append({"role": "assistant", "content": words})
        for feedback in turn["feedback"] if decisions else ():
            fields = dict(feedback)
            back = fields.pop("back")
            about = decisions[max(len(decisions) - 1 - back, 0)]
            with suppress(Invalid):
                await desk.feedback(FeedbackRequest(decision_id=about, **fields), 0)


def knowledge(database):
    """All that learning, evidence and erasure read."""
    found = []
    for ledger in all_ledgers(database):
        turns = [replace(turn, time=moment(turn.time), text=None) for turn in ledger.turns]
        decided = [record.decided for record in ledger.records]
        found.append(
            (
                replace(ledger.dialogue(), turns=turns),
                [ledger.context(record) for record in ledger.records],
                [(each.choice, each.index, each.shadow, each.fallback) for each in decided],
                {record.entry.user_id for record in ledger.records} - {None},
            )
        )
    return found


def load(database, data):
    report = import_found(database, Reading(io.BufferedReader(io.BytesIO(data)), "-", Hints()))
    assert report.errors == []
    return report


@pytest.fixture(scope="module")
def live(empty_storage):
    """A log of dialogues with every kind of history, candidate and feedback."""
    options, names = Settings(_env_file=None, deadline_ms=30_000, **empty_storage()), count()
    with closing(options.connect()) as database:
        database.migrate()
        with closing(Desk(database, options)) as desk:

            @settings(max_examples=50)
            @given(st.lists(TURNS, min_size=1, max_size=5))
            def talk(turns):
                asyncio.run(play(desk, f"=d {next(names)}", turns))

            talk()
        yield database


@pytest.mark.parametrize("write", [export, export_csv])
def test_export_then_import_loses_nothing(live, database, write):
    data = b"".join(write(live))
    assert load(database, data).imported == len(knowledge(live)) > 25
    assert knowledge(database) == knowledge(live)
    assert b"".join(write(database)) == data


@pytest.mark.parametrize("write", [export, export_csv])
def test_importing_a_log_into_itself_adds_nothing(live, write):
    before = list(export(live))
    report = load(live, b"".join(write(live)))
    assert (report.imported, report.duplicates) == (0, len(before))
    assert list(export(live)) == before
