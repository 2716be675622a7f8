import random
from datetime import UTC, datetime

import pytest

from nextact_service.dashboard import overview
from nextact_service.dashboard.overview import read_overview

NOW = 1_700_000_000.0
DAY = 86_400


def dialogue(name, age, turns=1, rating=None, policy=None, **reply):
    time = datetime.fromtimestamp(NOW - age, UTC).isoformat()
    said = {"role": "assistant", "content": "Hi", "time": time, "policy": policy, **reply}
    exchange = [{"role": "user", "content": "Hello"}, said]
    return {"id": str(name), "rating": rating, "messages": exchange * turns}


def test_an_empty_log_has_an_empty_overview(database):
    found = read_overview(database, "day", NOW)
    assert (found.turns, found.objective, found.traffic.times, found.sources) == (0, None, [], [])


def test_a_missing_rating_is_unknown_and_a_missing_reward_is_zero(database, load):
    load([dialogue("a", 5, rating=5, reward=3), dialogue("b", 5, turns=3)])
    found = read_overview(database, "all", NOW)
    assert (found.one_in, found.dialogues, found.turns, found.rating) == (1, 2, 4, 5)
    assert found.objective == pytest.approx(3 / 2 + 1)
    assert sum(found.traffic.lines[0].values) == 4


def test_labels_are_the_outcome_only_without_rewards_and_ratings(database, load):
    load([dialogue("a", 5, label=4), dialogue("b", 5, label=5)])
    found = read_overview(database, "all", NOW)
    assert (found.measure, found.objective, found.outcome.lines[0].values) == ("label", None, [4.5])
    load([dialogue("c", 5, rating=1)])
    assert read_overview(database, "all", NOW).measure == "objective"


def test_each_policy_has_its_own_line_with_gaps_where_nobody_rated(database, load):
    load(
        [
            dialogue("a", 3 * DAY, rating=1, policy="new"),
            dialogue("b", 0, rating=5, policy="new"),
            dialogue("c", 3 * DAY, rating=3, policy="old"),
            dialogue("d", 0, policy="old"),
        ]
    )
    lines = read_overview(database, "all", NOW).outcome.lines
    ends = {line.name: (line.values[0], line.values[-1]) for line in lines}
    assert ends == {"new": (-1, 1), "old": (0, None)}


def test_a_window_holds_the_dialogues_that_began_in_it(database, load):
    load(dialogue(age, age) for age in (60, 30 * DAY, 7_200, 2 * DAY))
    counts = [read_overview(database, each, NOW).dialogues for each in ("hour", "day", "week")]
    assert counts == [1, 2, 3]


def test_sources_are_counted_by_turn(database, load):
    both = [{"text": "Hi", "source": "faq", "label": 2}, *[{"text": "Yo", "source": "llm"}] * 2]
    load([dialogue("a", 5, candidates=both, sent=0), dialogue("b", 5, source="faq", label=5)])
    sources = [tuple(dict(each).values()) for each in read_overview(database, "all", NOW).sources]
    assert sources == [("faq", 1.0, 1.0, 3.5), ("llm", 0.5, 0.0, None)]


def test_times_that_lie_centuries_apart_make_a_chart_of_the_usual_size(database, load):
    load([dialogue("a", NOW), dialogue("b", -900 * 365 * DAY)])
    assert len(read_overview(database, "all", NOW).traffic.times) <= 50


def test_a_long_log_is_estimated_from_a_sample_that_does_not_favour_long_dialogues(
    database, load, monkeypatch
):
    monkeypatch.setattr(overview, "SAMPLED_EVENTS", 700)
    rng = random.Random(0)
    lengths = [rng.choice([1, 6]) for _ in range(600)]
    load(
        dialogue(n, 600 - n, turns, rating=1 if turns > 1 else 5) for n, turns in enumerate(lengths)
    )
    found = read_overview(database, "all", NOW)
    assert found.one_in > 2
    assert found.dialogues == pytest.approx(600, rel=0.2)
    assert found.turns == pytest.approx(sum(lengths), rel=0.25)
    assert found.rating == pytest.approx(3, abs=0.5)


def test_a_short_window_of_a_long_log_is_exact(database, load, monkeypatch):
    monkeypatch.setattr(overview, "SAMPLED_EVENTS", 100)
    load(dialogue(n, 9 * DAY if n < 300 else 60) for n in range(330))
    assert read_overview(database, "all", NOW).one_in > 1
    found = read_overview(database, "hour", NOW)
    assert (found.one_in, found.dialogues) == (1, 30)
