import pytest

from nextact_models.dialogue.situation import Choice
from nextact_service.dashboard import labelling
from nextact_service.dashboard.labelling import most_uncertain


class ByNumber:
    """Each candidate is worth the number that it says, give or take 1."""

    def choose(self, situations, exploration):
        values = [[float(each.text) for each in situation.candidates] for situation in situations]
        return [Choice(each, [1.0] * len(each), []) for each in values]


def dialogue(name, *candidates, **fields):
    reply = {"role": "assistant", "candidates": candidates, "sent": 0, **fields}
    return {"id": name, "messages": [{"role": "user", "content": "Hello"}, reply]}


def test_the_closest_call_comes_first_and_labelled_turns_not_at_all(database, load):
    load(
        [
            dialogue("clear", "9", "0"),
            dialogue("close", "0", "4", "5"),
            dialogue("labelled", "1", "1.0", label=3),
            dialogue("fair", "3", "1"),
        ]
    )
    found = most_uncertain(database, ByNumber(), 2)
    assert [task.dialogue_id for task in found.tasks] == ["close", "fair"]
    assert found.considered == 3
    assert found.tasks[0].doubt == pytest.approx(0.2398, abs=1e-4)  # Φ(−1 / √2)
    assert [each.index for each in found.tasks[0].candidates] == [2, 1, 0]


def test_copies_and_excluded_candidates_raise_no_doubt(database, load):
    load([dialogue("a", "5", "5", {"text": "5.0", "exclude": True})])
    (task,) = most_uncertain(database, ByNumber(), 5).tasks
    assert (task.doubt, len(task.candidates)) == (0, 2)


def test_only_the_newest_turns_are_read(database, load, monkeypatch):
    monkeypatch.setattr(labelling, "NEWEST_TURNS", 3)
    load(dialogue(str(number), "1", "2") for number in range(8))
    tasks = most_uncertain(database, ByNumber(), 20).tasks
    assert [task.dialogue_id for task in tasks] == ["7", "6", "5"]
