from nextact_service.evaluations import work

BEST, CHANCE = 0.8, (0.8 - 2 * 0.8) / 3
ESTIMATORS = {"per_turn", "importance", "self_normalised", "doubly_robust", "simulator"}


def test_import_train_evaluate_gives_numbers_without_scoring_a_policy_on_its_own_training(
    sqlite_shop, monkeypatch
):
    shop, crossfit, repeats = sqlite_shop, work.crossfit, []

    def watched(dialogues, config):
        repeats.append(config)
        return crossfit(dialogues, config)

    monkeypatch.setattr(work, "crossfit", watched)
    shop.load(450)
    shop.train()
    report = shop.evaluate("default", "first")
    trained, first = report["default"], report["first"]
    assert first["low"] < CHANCE < first["high"] < trained["low"] < BEST < trained["high"]
    assert set(trained["estimators"]) == set(first["estimators"]) == ESTIMATORS
    assert (trained["version"], trained["dialogues"]) == (1, 450)
    assert 100 < trained["effective_sample_size"] < 200
    assert [config.abstraction for config in repeats] == ["acts"]

    shop.load(200, flipped=True)
    later = shop.evaluate("default@1")["default@1"]
    assert later["dialogues"] == 200
    assert later["high"] < 0


def test_a_log_that_cannot_answer_says_why_and_gives_no_number(shop):
    def reason(**settings):
        (report,) = shop.evaluate("first", **settings).values()
        assert (report["value"], report["low"], report["estimators"]) == (None, None, {})
        return report["reason"]

    assert reason() == "the log has no dialogues"
    shop.load(30, probability=None, reward=None)
    assert "no probabilities" in reason()
    assert "outcome window" in reason(outcome_window_hours=1)
    shop.load(5, reward=None)
    assert "only 5 dialogues" in reason()
    shop.load(60, reward=None)
    assert "no feedback" in reason()
