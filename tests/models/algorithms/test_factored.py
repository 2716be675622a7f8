import random

import numpy as np
import pytest

from benchmarks.home_world.__main__ import trained_player
from benchmarks.home_world.game import completion, random_play
from nextact_models.algorithms.material import completed
from nextact_models.algorithms.training import train
from nextact_models.dialogue.history import Dialogue, Turn
from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.dialogue.training import TrainingConfig
from nextact_models.policy.scorer import Scorer

MENU = [Candidate(source=name) for name in ("forward", "back", "sell", "refund", "chat")]
DESKS = (
    ("Reception, hello.", "Front office speaking."),
    ("Accounts here.", "This is billing."),
    ("Warehouse!", "Dispatch on the line."),
)
PAYS = {"gold": (1, "refund"), "basic": (2, "sell")}


def heard(desk, tier, wording=0):
    return Situation([Message("user", DESKS[desk][wording])], MENU, {"tier": tier})


def switchboard(number, rng):
    """Another kind of world: routes for replies, and the goal in the caller's features."""
    tier, desk, turns = rng.choice(list(PAYS)), 0, []
    for index in range(12):
        sent = rng.randrange(len(MENU))
        won = (desk, MENU[sent].source) == PAYS[tier]
        turns.append(
            Turn(
                decision_id=f"{number}-{index}",
                situation=heard(desk, tier, rng.randrange(2)),
                sent=sent,
                reward=30.0 * won,
                successor=None if won or index == 11 else index + 1,
            )
        )
        desk = min(max(desk + (sent == 0) - (sent == 1), 0), 2)
        if won:
            break
    return Dialogue(id=str(number), turns=turns, ended=True)


@pytest.fixture(scope="module")
def trained():
    rng = random.Random(0)
    dialogues = [switchboard(number, rng) for number in range(70)]
    return completed(train(dialogues, TrainingConfig(abstraction="factored"), None))


@pytest.fixture(scope="module")
def scorer(trained):
    return Scorer.from_files(*trained.scorer.to_files())


def test_the_report_shows_that_the_next_stage_is_predictable(trained):
    assert trained.report["abstraction"]["kind"] == "factored"
    model = trained.report["transition_model"]
    # Only the ending at the twelfth turn is left to chance.
    assert model["training_perplexity"] < model["perplexity"] < 1.4
    assert model["baseline_perplexity"] > 2.5


@pytest.mark.parametrize("ended", [False, True])
def test_a_log_of_one_turn_still_gives_a_policy(ended):
    turn = Turn(decision_id="0", situation=Situation([], MENU), sent=0, reward=1.0)
    dialogue = Dialogue(id="0", turns=[turn], ended=ended)
    scorer = completed(train([dialogue], TrainingConfig(abstraction="factored"), None)).scorer
    assert np.isfinite(scorer.choose([heard(0, "gold")], [0.0])[0].values).all()


def test_wordings_that_lead_to_the_same_places_share_a_state_and_goals_do_not(scorer):
    situations = [heard(d, tier, w) for w in range(2) for d in range(3) for tier in PAYS]
    names = [choice.abstract_state for choice in scorer.choose(situations, [0.0] * 12)]
    assert names[:6] == names[6:]
    assert len(set(names)) == 6


def test_each_goal_gets_its_own_route_to_its_reward(scorer):
    situations = [heard(desk, tier) for tier in PAYS for desk in range(3)]
    choices = scorer.choose(situations, [0.0] * 6)
    routes = [MENU[np.argmax(choice.probabilities)].source for choice in choices]
    assert routes == ["forward", "refund", "back", "forward", "forward", "sell"]
    assert max(choices[1].values) == pytest.approx(30, rel=0.1)


def test_auto_solves_home_world_from_a_dozen_rewards():
    rng = np.random.default_rng(1005)
    player = trained_player(random_play(1500, rng), "bottleneck", seed=0)
    assert completion(player, rng)[1] >= 90
