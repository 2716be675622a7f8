import io
import json
import random
import statistics
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from nextact_service import policies
from nextact_service.experiments.watching import Watcher
from nextact_service.logs.erasing import erase_dialogue, erase_user
from nextact_service.logs.importing import import_dialogues
from nextact_service.policies import PolicyChange
from nextact_storage.log.head import read_head
from nextact_storage.tables import exposures, units

WEEK = 7 * 24


def rewards(rng=None, **chances):
    rng = rng or random.Random(0)
    return lambda arm: {"reward": float(rng.random() < chances[arm]), "end": True}


def of_arm(arms, arm):
    return [dialogue for dialogue, dealt in arms.items() if dealt == arm]


def watch(bot):
    with bot.database.read() as connection:
        head = read_head(connection)
    watcher = Watcher(bot.database, window_hours=0)
    while watcher.step(head, bot.now):
        pass
    bot.refresh()


def test_metrics_are_the_plain_means_and_the_rating_counts_where_it_is_given(bot):
    bot.start()
    arms = bot.talk(40, lambda _: {"reward": 2.0, "cost": 0.5, "label": 4.0})
    mine = of_arm(arms, "first")
    bot.talk(mine[:5], lambda _: {"reward": 1.0, "label": 1.0})
    bot.tell(mine[:3], rating=1.0, end=True)
    bot.results()
    bot.tell(mine[:2], rating=5.0, end=True)
    arm, count = bot.arms()["first"], len(mine)
    rating = statistics.mean([5, 5, 1])
    assert {name: each.value for name, each in arm.metrics.items()} == pytest.approx(
        {
            "objective": 1.5 + 5 / count + (rating - 3) / 2,
            "rating": rating,
            "reward": 2 + 5 / count,
            "cost": 0.5,
            "label": (4 * count + 5) / (count + 5),
            "length": 1 + 5 / count,
        }
    )
    assert (arm.dialogues, arm.turns, arm.rated, arm.open) == (count, count + 5, 3, count - 3)


def test_the_better_arm_wins_about_when_the_estimate_said(bot):
    bot.start()
    feedback = rewards(first=0.3, random=0.5)
    bot.talk(100, feedback)
    early = bot.results()
    assert early.winner is None
    assert 50 < early.dialogues_needed < 5_000
    bot.talk(900, feedback)
    late = bot.results()
    assert (late.winner, late.dialogues_needed, late.alarms) == ("random", 0, [])
    assert late.arms[1].difference.low < 0.2 < late.arms[1].difference.high
    sizes = [point.dialogues for point in late.history]
    assert (sizes[0], sizes[-1], sorted(sizes)) == (100, 1_000, sizes)


def test_labels_decide_only_while_the_whole_log_has_no_outcome(bot):
    bot.start()
    arms = bot.talk(100, lambda arm: {"label": 5.0 if arm == "first" else 2.0, "end": True})
    assert (bot.results().basis, bot.results().winner) == ("labels", "first")
    for arm, rating in (("first", 1.0), ("random", 5.0)):
        bot.tell(of_arm(arms, arm)[:25], rating=rating)
    assert (bot.results().basis, bot.results().winner) == ("outcomes", "random")


def test_labels_decide_again_once_a_stray_rating_is_erased_or_has_no_weight(bot):
    bot.start()
    (stray,) = bot.talk(1, lambda _: {"rating": 5.0})
    assert bot.results().basis == "outcomes"
    erase_dialogue(bot.database, stray, bot.now)
    assert bot.results().basis == "labels"

    bot.change(status="stopped")
    policies.change(bot.database, "default", PolicyChange(objective={"reward": 0, "rating": 0}))
    bot.start(name="y")
    bot.talk(1, lambda _: {"rating": 5.0})
    assert (bot.results().basis, bot.results("y").basis) == ("outcomes", "labels")


def test_an_arm_does_not_win_by_being_rewarded_earlier_in_dialogues_that_are_still_open(bot):
    bot.start()
    arms = bot.talk(200, lambda arm: {"reward": 1.0} if arm == "first" else None)
    assert bot.results().winner is None
    assert "still open" in bot.results().summary
    bot.tell(of_arm(arms, "random"), reward=1.0)
    bot.tell(arms, end=True)
    assert bot.results().winner is None


def test_an_arm_whose_tickets_reopen_a_week_later_does_not_win_within_the_window(bot):
    bot.start()
    arms = bot.talk(300, rewards(first=0.95, random=0.5))
    assert bot.results().winner == "first"
    young = bot.results(window_hours=WEEK + 1)
    assert (young.winner, young.arms[0].counted) == (None, 0)
    assert young.arms[0].dialogues == len(of_arm(arms, "first"))
    bot.now += WEEK * 3600
    bot.tell(of_arm(arms, "first"), reward=-1.0)
    assert bot.results(window_hours=WEEK + 1).winner is None
    bot.now += 3601
    assert bot.results(window_hours=WEEK + 1).winner == "random"


def test_ramping_an_arm_up_on_a_good_day_does_not_make_it_win(bot):
    bot.start([{"policy": "first", "weight": 9}, "random"])
    bot.talk(400, rewards(first=0.1, random=0.1))
    bot.change(weights={"first": 1, "random": 9})
    bot.talk(400, rewards(first=0.9, random=0.9))
    results = bot.results()
    first, second = (arm.metrics["objective"].value for arm in results.arms)
    assert second - first > 0.5
    assert (results.winner, results.alarms) == (None, [])
    assert results.arms[1].difference.low < 0 < results.arms[1].difference.high


def test_one_heavy_user_is_one_unit(bot):
    bot.start(unit="user")
    bot.talk(60, rewards(first=0.5, random=0.5), user=str)
    bot.talk(400, lambda _: {"reward": 1.0, "end": True}, user=lambda _: "heavy")
    results = bot.results()
    assert sum(arm.units for arm in results.arms) == 61
    assert (results.winner, results.alarms) == (None, [])


def test_erasure_takes_dialogues_out_of_the_results_exactly(bot):
    bot.start(unit="user")
    bot.talk(50, rewards(first=0.3, random=0.6), user=str)
    before = bot.results().arms
    bot.talk(3, lambda _: {"reward": 1e15}, user=lambda _: "forgotten")
    (extra,) = bot.talk(1, lambda _: {"reward": -1e15}, user=lambda _: "d0")
    assert bot.results().arms != before
    erase_user(bot.database, "forgotten", bot.now)
    erase_dialogue(bot.database, extra, bot.now)
    assert bot.results().arms == before
    with bot.database.read() as connection:
        for table in (exposures, units):
            assert connection.scalar(select(func.count()).select_from(table)) == 50


def test_imported_turns_that_name_the_experiment_stay_out_of_it(bot):
    bot.start()
    reply = {"role": "assistant", "content": "Hi", "reward": 9}
    reply["experiment"] = {"name": "x", "arm": "first"}
    lines = [json.dumps({"id": f"i{n}", "messages": [reply]}) for n in range(30)]
    stream = io.BufferedReader(io.BytesIO("\n".join(lines).encode()))
    assert import_dialogues(bot.database, stream).imported == 30
    assert [arm.dialogues for arm in bot.results().arms] == [0, 0]
    bot.change(weights={"first": 0})
    assert bot.router.load("i0", None).policy == "random"


def test_readers_that_race_count_each_dialogue_once(bot):
    bot.start()
    bot.talk(700, rewards(first=0.5, random=0.5))
    with ThreadPoolExecutor(3) as pool:
        views = list(pool.map(lambda _: bot.results(), range(3)))
    assert [sum(arm.dialogues for arm in view.arms) for view in views] == [700] * 3


def test_late_feedback_reaches_an_experiment_that_has_stopped(bot):
    bot.start()
    arms = bot.talk(20)
    bot.change(status="stopped")
    bot.start(name="y")
    bot.tell(arms, rating=4.0, end=True)
    assert sum(arm.rated for arm in bot.results().arms) == 20
    assert sum(arm.rated for arm in bot.results("y").arms) == 0


@pytest.mark.parametrize("share", [0.0, 0.5])
def test_an_arm_that_gets_too_little_traffic_raises_an_alarm_and_nobody_wins(bot, share):
    bot.start()
    rng, dealt = random.Random(0), {f"u{n}": bot.router.find(f"u{n}", None) for n in range(600)}
    kept = [
        each for each, route in dealt.items() if route.policy == "first" or rng.random() < share
    ]
    bot.talk(kept, rewards(first=0.9, random=0.1))
    results = bot.results()
    assert [alarm.kind for alarm in results.alarms] == ["traffic_split"]
    assert results.alarms[0].detail.startswith("random got")
    assert results.winner is None


@pytest.mark.parametrize("feedback", ["rating", "label"])
def test_unequal_rates_of_feedback_raise_an_alarm(bot, feedback):
    bot.start()
    rng, chances = random.Random(0), {"first": 0.7, "random": 0.3}
    bot.talk(300, lambda arm: {feedback: 3.0} if rng.random() < chances[arm] else None)
    assert [alarm.kind for alarm in bot.results().alarms] == ["feedback_rate"]


def test_an_arm_that_falls_back_raises_an_alarm(bot):
    bot.start()
    bot.talk(60, fallback="the scores were not finite")
    assert {alarm.kind for alarm in bot.results().alarms} == {"fallbacks"}


def test_the_guardrail_stops_harmful_arms_one_by_one_and_then_the_experiment(bot):
    bot.start(["first", "random", "starter"], guardrail=True)
    arms = bot.talk(300, rewards(first=0.7, random=0.1, starter=0.7))
    watch(bot)
    results = bot.results()
    assert results.status == "running"
    assert [bool(arm.stopped) for arm in results.arms] == [False, True, False]
    assert {bot.router.load(each, None).policy for each in of_arm(arms, "random")} == {"first"}
    assert {bot.router.load(each, None).policy for each in of_arm(arms, "starter")} == {"starter"}
    bot.talk(600, rewards(first=0.7, starter=0.1))
    watch(bot)
    results = bot.results()
    assert (results.status, results.serve, results.alarms) == ("stopped", "first", [])
    assert "guardrail stopped starter" in results.reason


@pytest.mark.parametrize("guardrail", [None, {"margin": 0.8}])
def test_no_arm_is_stopped_without_a_guardrail_or_within_its_margin(bot, guardrail):
    bot.start(guardrail=guardrail)
    bot.talk(300, rewards(first=0.7, random=0.1))
    watch(bot)
    assert bot.results().status == "running"
