import random

import pytest
from msgspec import structs

from nextact_models.dialogue.history import Change
from nextact_models.dialogue.objective import Objective
from nextact_models.dialogue.situation import Candidate
from nextact_models.online.learner import Learner
from nextact_models.policy.head import CAPACITY
from nextact_models.policy.scorer import CorruptWeights


def play(bot, turns, candidates, chances, name="", signal="label"):
    """One-turn dialogues, in which each candidate has its chance of pleasing."""
    sent = []
    for number in range(turns):
        sent.append(bot.select((name, number), candidates))
        pleased = bot.random.random() < chances[sent[-1]]
        score = {"label": 1 + 4 * pleased, "reward": float(pleased)}[signal]
        bot.feedback((name, number), end=True, **{signal: score})
    return sent


def chatter(bot, dialogues):
    """Replies that never recur beside ones that do, with every kind of feedback."""
    chance = random.Random(0)
    for number in range(dialogues):
        for turn in range(2):
            replies = [Candidate(f"Reply {number} {turn}", f"s{chance.randrange(40)}"), "route"]
            bot.select(number, replies, f"Question {number}", {"n": chance.random()}, sent=0)
            bot.feedback(number, label=chance.randint(1, 5))
        bot.feedback(number, reward=chance.random(), rating=chance.randint(1, 5))


@pytest.mark.parametrize("new", [Candidate(source="new"), Candidate("Shall I call you back?")])
@pytest.mark.parametrize("good", [True, False])
def test_a_newcomer_is_tried_and_wins_if_good_and_fades_if_bad(new_bot, new, good):
    bot, old = new_bot(), [Candidate("Let me check.", "faq"), Candidate("Sorry!", "chat")]
    play(bot, 80, old, [0.6, 0.4], "before")
    sent = play(bot, 120, [*old, new], [0.6, 0.4, float(good)])
    assert 2 in sent[:60]
    assert sent[60:].count(2) > 45 if good else sent[60:].count(2) < 5


def test_a_reply_that_comes_after_a_replay_of_equal_ones_is_learned_in_a_few_tries(new_bot):
    old, bot = new_bot(), new_bot()
    replies = [Candidate(f"Here is answer {number}.") for number in range(21)]
    for number in range(200):
        old.select(number, replies[number % 20 :][:1], sent=0)
        old.feedback(number, label=int(old.random.integers(3, 5)))
    bot.learner.replay(list(old.dialogues.values()))
    for number in range(200, 208):
        bot.select(number, replies[-1:], sent=0)
        bot.feedback(number, label=5)
    *known, new = bot.look(replies).values
    assert new - max(known) > 0.3


@pytest.mark.parametrize("unit", [1e-300, 1.0, 1e300])
def test_any_feedback_in_any_order_leaves_a_head_that_can_be_served(new_bot, unit):
    bot, chance = new_bot(), random.Random(0)
    routes = ["a", Candidate(source="b", cost=unit), Candidate("Hello", cost=1e200)]
    for step in range(150):
        dialogue = chance.randrange(8)
        if dialogue not in bot.dialogues or chance.random() < 0.3:
            bot.select(dialogue, routes, sent=chance.randrange(3), follows=chance.random() < 0.8)
        fields = {"label": 1, "end": True, "sent": chance.randrange(3), "cost": unit * step}
        if step > 30:
            fields |= {"reward": unit * chance.gauss(0, 1), "replaced": True}
        if step > 90:
            fields["rating"] = chance.randint(1, 5)
        turn = chance.randrange(len(bot.dialogues[dialogue].turns))
        bot.feedback(dialogue, turn, **dict([chance.choice(list(fields.items()))]))
        if step % 10 == 0:
            assert sum(bot.look(routes).probabilities) == pytest.approx(1.0)


@pytest.mark.parametrize("signal", ["label", "reward"])
def test_traffic_moves_on_when_the_best_source_becomes_the_worst(new_bot, signal):
    bot, sources = new_bot(), ["a", "b", "c", "d"]
    assert play(bot, 250, sources, [0.9, 0.7, 0.3, 0.2], "before", signal)[-100:].count(0) > 70
    assert play(bot, 200, sources, [0.1, 0.7, 0.3, 0.2], "after", signal)[-100:].count(1) > 70


def test_replies_that_differ_in_one_word_are_learned_state_by_state(new_bot):
    bot, replies = new_bot(), [Candidate("The red one."), Candidate("The blue one.")]
    wishes = ["Something warm, please.", "Something cool, please."]
    for number in range(60):
        sent = bot.select(number, replies, wishes[number % 2])
        bot.feedback(number, label=5 if sent == number % 2 else 1)
    assert [bot.best(replies, wish) for wish in wishes] == [0, 1]


def test_routes_are_learned_from_features_and_a_cost_must_be_earned(new_bot):
    bot, routes = new_bot(), [Candidate(source="small"), Candidate(source="large", cost=0.3)]
    for number in range(120):
        difficulty = bot.random.random()
        large = bot.select(number, routes, features={"difficulty": difficulty})
        bot.feedback(number, reward=float(large or difficulty < 0.5), end=True)
    assert [bot.best(routes, features={"difficulty": each}) for each in (0.15, 0.85)] == [0, 1]


@pytest.mark.parametrize(("events", "restless"), [(0, True), (50_000, False)])
def test_a_young_policy_that_labels_lead_to_repeat_itself_tries_its_other_replies(
    new_bot, events, restless
):
    bot, replies = new_bot(), [Candidate("Lovely weather!"), Candidate("What do you need?")]
    bot.learner.replay([], events)
    for turn in range(20):
        sent = bot.select("d", replies, sent=turn % 2)
        bot.feedback("d", label=(5, 2)[sent])
    assert bot.best(replies) == 0
    assert (bot.look(replies).probabilities[1] > 0.2) == restless


@pytest.mark.parametrize(("reward", "restless"), [(0.0, True), (None, False)])
def test_a_bot_that_reports_rewards_and_earns_none_tries_its_other_sources(
    new_bot, reward, restless
):
    bot = new_bot()
    for number in range(40):
        sent = bot.select(number, ["liked", "disliked"], sent=number % 2)
        bot.feedback(number, label=(5, 2)[sent], reward=reward, end=True)
    bot.select("next", ["liked", "disliked"], sent=0)
    bot.feedback("next", label=5)
    assert (bot.look(["liked", "disliked"]).probabilities[1] > 0.2) == restless


def converse(bot, dialogues, last):
    """Two turns each, in which the pleasing reply and the other take turns."""
    for number in range(len(bot.dialogues), len(bot.dialogues) + dialogues):
        for turn in range(2):
            sent = bot.select(number, ["liked", "disliked"], sent=(number + turn) % 2)
            bot.feedback(number, label=(5, 2)[sent])
        bot.feedback(number, **last)
    return bot.look(["liked", "disliked"]).probabilities[1]


def test_a_bot_that_ends_its_dialogues_searches_for_a_first_reward_and_then_gives_up(new_bot):
    bot = new_bot()
    assert converse(bot, 20, {"end": True}) > 0.35
    assert converse(bot, 330, {"end": True}) < 0.05


def test_dialogues_that_only_go_idle_start_no_search(new_bot):
    bot = new_bot()
    converse(bot, 20, {})
    idle = [structs.replace(each, ended=True, lapsed=True) for each in bot.dialogues.values()]
    assert not bot.learner.learn(list(map(Change, bot.dialogues.values(), idle, strict=True)))
    assert bot.look(["liked", "disliked"]).probabilities[1] < 0.1


def test_the_search_narrows_as_outcomes_come_and_needs_dialogues_that_go_on(new_bot):
    def latitude(bot):
        return bot.version.with_online(bot.learner.publish()).head.latitude

    bot, bandit = new_bot(), new_bot()
    converse(bot, 25, {"rating": 4})
    early = latitude(bot)
    converse(bot, 175, {"rating": 4})
    assert latitude(bot) < early / 2
    play(bandit, 25, ["a", "b"], [0.8, 0.5], signal="reward")
    assert early > latitude(bandit) == 0


def test_small_prizes_for_ending_at_once_do_not_end_the_search(new_bot):
    bot = new_bot()
    for number in range(60):
        if number % 5 == 0:
            bot.select(number, ["end", "go on"], sent=1)
        bot.select(number, ["end", "go on"], sent=0)
        bot.feedback(number, reward=float(number % 5 > 0), end=True)
    assert bot.look(["end", "go on"]).probabilities[1] > 0.35


def test_uncertainty_falls_for_what_is_tried(new_bot):
    bot, seen = new_bot(), []
    for number in range(100):
        bot.select(number, ["tried", "untried"], sent=0)
        bot.feedback(number, label=1 + 4 * (number % 2))
        if number + 1 in (25, 100):
            seen.append(bot.look(["tried", "untried"]).uncertainties)
    assert seen[1][0] == pytest.approx(seen[0][0] / 2, rel=0.25)
    assert seen[1][1] > 3 * seen[1][0]


def test_a_restored_learner_goes_on_to_the_same_bytes_in_a_head_of_bounded_size(new_bot):
    bot = new_bot()
    chatter(bot, 45)
    first, second = Learner(bot.version, Objective()), Learner(bot.version, Objective())
    first.learn(bot.changes[:203])
    second.restore(first.save())
    second.learn(bot.changes[203:])
    assert second.save() == bot.learner.save()
    assert second.publish() == bot.learner.publish()
    assert CAPACITY - 200 < bot.version.with_online(second.publish()).head.slots.end <= CAPACITY
    assert b"Question" not in second.save()


def test_damaged_state_is_refused_and_changes_nothing(new_bot):
    bot = new_bot()
    chatter(bot, 2)
    saved, published = bot.learner.save(), bot.learner.publish()
    poisoned = saved.replace(b"\0\0\0\0\0\0\xf0\x3f", b"\0\0\0\0\0\0\xf8\x7f")
    for damaged in (b"", saved[:-9], poisoned, published):
        with pytest.raises(CorruptWeights):
            bot.learner.restore(damaged)
    with pytest.raises(CorruptWeights):
        bot.version.with_online(published[:-9])
    assert bot.learner.save() == saved


@pytest.mark.parametrize("signal", ["label", "reward"])
def test_replay_carries_what_was_learned_over_to_a_new_learner(new_bot, signal):
    old, new, sources = new_bot(), new_bot(), ["a", "b", "c"]
    play(old, 80, sources, [0.2, 0.9, 0.4], signal=signal)
    new.learner.replay(list(old.dialogues.values()))
    assert new.look(sources).values == pytest.approx(old.look(sources).values, abs=0.15)
    assert new.look(sources).probabilities[1] > 0.8
