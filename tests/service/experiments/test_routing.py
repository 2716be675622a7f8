from collections import Counter

import pytest

from nextact_service.experiments.routing import Route, Router
from nextact_storage.experiments import read_experiment, save_experiment


def fresh_router(database):
    router = Router(database)
    with database.read() as connection:
        router.refresh(connection)
    return router


def test_without_an_experiment_everyone_gets_the_default_policy(database):
    assert fresh_router(database).find("d1", "u1") == Route()


def test_traffic_follows_the_weights_without_asking_the_database(bot):
    weights = {"first": 1, "random": 3, "starter": 0, "default": 6}
    bot.start([{"policy": policy, "weight": weight} for policy, weight in weights.items()])
    dealt = Counter(bot.router.find(f"d{n}", None).policy for n in range(10_000))
    assert dealt == pytest.approx({"first": 1_000, "random": 3_000, "default": 6_000}, abs=150)


@pytest.mark.parametrize("unit", ["dialogue", "user"])
def test_a_unit_keeps_its_arm_when_weights_change_and_on_another_replica(bot, unit):
    bot.start(unit=unit)
    before = bot.talk(60, user=lambda dialogue: f"user of {dialogue}")
    bot.change(weights={"first": 0})
    later = bot.talk(60, user=lambda dialogue: f"user of {dialogue}")
    bot.change(arms=[{"policy": "first", "weight": 1}, {"policy": "random", "weight": 0}])
    assert set(before.values()) == {"first", "random"}
    assert set(later.values()) == {"random"}
    replica = fresh_router(bot.database)
    for dialogue, arm in (before | later).items():
        asked = (dialogue if unit == "dialogue" else "a new dialogue", f"user of {dialogue}")
        assert replica.load(*asked).arm.arm == arm
        assert replica.find(*asked).arm.arm == arm
    assert [sum(phase.units.values()) for phase in bot.results().phases] == [60, 60, 0]


def test_a_replica_that_has_only_heard_new_weights_announced_keeps_the_arms_they_dealt(bot):
    bot.start()
    with bot.database.write() as connection:
        experiment = read_experiment(connection, "x")
        experiment.announced = {"first": 0.0, "random": 1.0}
        save_experiment(connection, experiment)
    lagging = fresh_router(bot.database)
    bot.change(weights={"first": 0})
    assert {lagging.load(dialogue, None).policy for dialogue in bot.talk(40)} == {"random"}


def test_a_unit_is_found_behind_many_turns_that_only_look_routed(bot):
    bot.start(unit="user")
    routed, bot.router = bot.router, Router(bot.database)
    bot.talk(40, user=lambda _: "u", features={"phase": 1})
    bot.router = routed
    (arm,) = bot.talk(1, user=lambda _: "u").values()
    bot.change(weights={arm: 0})
    assert fresh_router(bot.database).load("another", "u").arm.arm == arm


def test_stopping_gives_all_traffic_to_one_arm_until_that_is_undone(bot):
    bot.start()
    dialogues = bot.talk(20)
    bot.change(status="stopped", serve="random")
    assert {bot.router.find(dialogue, None) for dialogue in dialogues} == {Route("random")}
    assert bot.router.policies == ["random"]
    bot.change(serve=None)
    assert bot.router.find("d1", None) == Route()


def test_selects_without_a_user_keep_the_policy_that_served_before_and_are_counted(bot):
    bot.start(name="earlier")
    bot.change(name="earlier", status="stopped", serve="random")
    bot.start(["first", "starter"], unit="user")
    assert set(bot.talk(25).values()) == {None}
    assert bot.router.find("d1", None).policy == "random"
    results = bot.results()
    assert results.outside == 25
    assert [alarm.kind for alarm in results.alarms] == ["no_traffic"]
