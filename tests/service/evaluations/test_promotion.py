"""The promotion check and the automatic rollback, on a log whose rewards get flipped."""

import time
import uuid

from nextact_models.algorithms.training import HeldOut
from nextact_models.dialogue.history import PolicyRef
from nextact_models.dialogue.objective import Objective
from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.evaluation.promotion import check
from nextact_service import policies
from nextact_service.training.probation import Probation
from nextact_service.versions import load_live, load_version
from nextact_storage.log.appending import Decision, Judgement, append
from nextact_storage.log.events import Decided, Feedback
from nextact_storage.log.head import read_head
from nextact_storage.log.reading import newest_dialogues
from nextact_storage.policies import read_policies


def serve(shop, count, reward=None):
    """The live version answers, and is told the truth unless the reward is given."""
    with shop.database.read() as connection:
        version, scorer, _ = load_live(connection, read_policies(connection)["default"])
    writes, now = [], time.time()
    for _ in range(count):
        topic, question, texts = shop.ask()
        name, messages = uuid.uuid4().hex, [Message("user", question)]
        candidates = [Candidate(text) for text in texts]
        (choice,) = scorer.choose([Situation(messages, candidates)], [0.0])
        sent = choice.probabilities.index(max(choice.probabilities))
        ref = PolicyRef("default", version)
        decided = Decided(candidates=candidates, sent=sent, probability=1.0, policy=ref)
        feedback = Feedback(reward=reward or shop.reward(topic, texts[sent]), end=True)
        writes.append(Decision(name, name, None, now, messages, decided, False))
        writes.append(Judgement(name, None, None, now, feedback))
    with shop.database.write() as connection:
        append(connection, writes, now)


def review(shop, window_hours=0):
    with shop.database.read() as connection:
        head = read_head(connection)
    Probation(shop.database, window_hours).step(head, time.time())
    return policies.read_policy(shop.database, "default")


def test_a_version_trained_on_flipped_rewards_is_rolled_back_once_true_feedback_returns(
    sqlite_shop,
):
    shop = sqlite_shop
    shop.load(300)
    assert shop.train()["promoted"]
    serve(shop, 60)
    assert review(shop).live == 1

    shop.load(600, flipped=True)
    assert shop.train(max_turns=600)["promoted"]
    serve(shop, 10)
    assert review(shop).live == 2
    serve(shop, 50)
    assert review(shop, window_hours=1).live == 2
    policy = review(shop)
    assert (policy.live, policy.promotions[-1].action) == (1, "rolled back")
    assert "less than it expected" in policy.promotions[-1].reason

    again = shop.train()
    assert not again["promoted"]
    assert "since the rollback" in again["reason"]

    shop.load(300)
    with shop.database.read() as connection:
        sound, misled = (load_version(connection, "default", number) for number in (1, 2))
        truthful = list(newest_dialogues(shop.database, read_head(connection).position, 300))
    refusal = check([HeldOut(truthful, misled)], sound, Objective())
    assert not refusal.promote
    assert refusal.reason.startswith("worse than the live version: on 300 held-out dialogues")
    assert check([HeldOut(truthful, sound)], misled, Objective()).reason.startswith("better")
    assert check([HeldOut(truthful[:5], misled)], sound, Objective()).promote

    policies.promote(shop.database, "default", 2, time.time())
    serve(shop, 60)
    assert review(shop).live == 2


def test_a_version_is_not_rolled_back_when_the_earlier_one_is_as_wrong(shop):
    shop.load(150)
    assert [shop.train()["promoted"] for _ in range(2)] == [True, True]
    serve(shop, 60, reward=-1.0)
    assert review(shop).live == 2
