"""A real server that is sent nothing but selects and feedback."""

from collections import Counter
from types import SimpleNamespace

import pytest

from benchmarks.server import serving, wait_settled

ROUTES = [{"source": "small"}, {"source": "large", "cost": 0.2}, {"source": "dear", "cost": 3.0}]
KINDS = ("easy", "hard")


def select(client, kind, **fields):
    request = {"candidates": ROUTES, "features": {"kind": kind}} | fields
    return client.post("/v1/select", json=request).raise_for_status().json()


def looks(client):
    return [select(client, kind, dry_run=True, explore=False) for kind in KINDS]


def converse(client, number, **fields):
    """The small route fails hard questions. The others never fail."""
    kind = KINDS[number % 2]
    answer = select(client, kind, **fields)
    sent = fields.get("sent", answer["index"])
    feedback = {"decision_id": answer["decision_id"], "reward": float(kind == "easy" or sent > 0)}
    client.post("/v1/feedback", json=feedback).raise_for_status()


@pytest.fixture(scope="module")
def run():
    """Shadow mode, for too few turns to retrain; then the server's own choices, until it does."""
    with serving() as client:
        for number in range(42):
            converse(client, number, sent=number % 3)
        wait_settled(client)
        shadowed = SimpleNamespace(looks=looks(client), status=client.get("/v1/status").json())
        for number in range(30):
            converse(client, number)
        wait_settled(client)
        yield SimpleNamespace(client=client, shadowed=shadowed, retrained=looks(client))


def test_routes_are_learned_in_shadow_mode_before_any_training(run):
    assert [each["index"] for each in run.shadowed.looks] == [0, 1]
    assert run.shadowed.status["live"] == {"default": 0}
    assert run.shadowed.status["shadow"]["turns"] == 42


def test_it_retrains_by_itself_and_keeps_what_it_had_learned(run):
    assert [each["policy"]["version"] > 0 for each in run.retrained] == [True, True]
    assert [each["index"] for each in run.retrained] == [0, 1]


def test_the_new_version_is_served_with_a_head_that_is_sure_of_what_was_replayed(run):
    live = run.retrained[0]
    frozen = select(run.client, "easy", dry_run=True, policy=f"default@{live['policy']['version']}")
    assert live["scores"][0]["uncertainty"] < frozen["scores"][0]["uncertainty"] / 3


def test_settled_means_that_the_very_next_select_has_learned(run):
    for number in range(4):
        before = looks(run.client)
        converse(run.client, number)
        wait_settled(run.client)
        assert [each["scores"] for each in looks(run.client)] != [each["scores"] for each in before]
    status = run.client.get("/v1/status").json()
    assert (status["lag"], status["queue"]["due"], status["queue"]["running"]) == (0, [], 0)


@pytest.mark.parametrize(
    "mode", [{}, {"explore": False}, {"policy": "starter"}, {"policy": "random"}]
)
def test_candidates_are_chosen_as_often_as_their_probabilities_say(run, mode):
    request = {"candidates": [{"source": "x"}, {"source": "y"}, {"source": "x"}, "Hello!"]}
    chosen, count = Counter(), 150
    for number in range(count):
        answer = select(run.client, "new", dry_run=True, decision_id=number, **request, **mode)
        assert answer["probability"] == answer["scores"][answer["index"]]["probability"]
        chosen[answer["index"]] += 1
    for index, score in enumerate(answer["scores"]):
        chance = score["probability"]
        error = (count * chance * (1 - chance)) ** 0.5
        assert chosen[index] == pytest.approx(count * chance, abs=4 * error + 1e-6)
