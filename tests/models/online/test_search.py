import pytest

from nextact_models.online.search import Search


def test_a_long_dialogue_gets_no_more_latitude_in_all_than_one_of_ten_turns():
    search = Search(wins=400, age=20_000)
    three, ten, forty = (search.latitude(1 - 1 / turns) for turns in (3, 10, 40))
    assert three == pytest.approx(ten)
    assert 40 * forty == pytest.approx(10 * ten, rel=0.01)


def test_a_few_successes_in_thousands_of_turns_end_the_blind_search():
    def latitude(wins, age):
        return Search(wins, age, finished=age // 30, reports_rewards=True).latitude(0.97)

    assert latitude(3, 1000) > 1
    assert latitude(0, 8000) > 1
    assert latitude(3, 8000) < 0.1
