import pytest

from nextact_models.dialogue.situation import Candidate, Message
from nextact_storage.log import reading
from nextact_storage.log.appending import Decision, Judgement, Refusal, append, end_dialogues
from nextact_storage.log.erasing import erase
from nextact_storage.log.events import Decided, Feedback
from nextact_storage.log.head import read_head
from nextact_storage.log.reading import (
    all_ledgers,
    entries_after,
    idle_dialogues,
    page_of_ledgers,
    read_ledgers,
)

OFFERED = [Candidate("a", cost=0.5), Candidate("b")]


def decision(name, said=("hi",), dialogue="d", time=1.0, request="same", **fields):
    messages = [Message("assistant" if n % 2 else "user", text) for n, text in enumerate(said)]
    decided = Decided(candidates=OFFERED, sent=0, probability=0.5, request=request, **fields)
    return Decision(name, dialogue, None, time, messages, decided, may_exist=True)


def feedback(about=None, dialogue=None, key=None, **fields):
    return Judgement(about, dialogue, key, 2.0, Feedback(**fields))


class Log:
    def __init__(self, database, together):
        self.database, self.together = database, together

    def add(self, *writes):
        receipts = []
        for batch in [writes] if self.together else [[write] for write in writes]:
            with self.database.write() as connection:
                receipts += append(connection, batch, 3.0)
        return receipts

    def read(self, reader, *arguments):
        with self.database.write() as connection:
            return reader(connection, *arguments)

    def dialogue(self):
        return self.read(read_ledgers, ["d"])["d"].dialogue()


@pytest.fixture(params=[True, False], ids=["one commit", "a commit each"])
def log(request, database):
    return Log(database, request.param)


def test_a_retry_gets_the_stored_turn_and_another_request_is_refused(log):
    first, again, other = log.add(decision("1"), decision("1"), decision("1", request="other"))
    assert again == first
    assert isinstance(other, Refusal)
    assert log.read(read_head).turns == 1


def test_rewards_add_up_and_a_retried_one_counts_once(log):
    rewards = [feedback("1", key=key, reward=1.0) for key in ("x", "x", "y", None)]
    receipts = log.add(decision("1"), *rewards)
    assert receipts[1:] == ["recorded", "duplicate", "recorded", "recorded"]
    assert log.dialogue().turns[0].reward == 3.0


def test_early_feedback_waits_and_is_logged_after_its_turn(log):
    early = feedback("1", key="x", label=5.0)
    receipts = log.add(early, early, feedback("never", reward=1.0), decision("1"), early)
    assert [receipts[n] for n in (0, 1, 4)] == ["pending", "duplicate", "duplicate"]
    assert [type(each.event) for each in log.read(entries_after, 0, 9)] == [Decided, Feedback]
    assert log.dialogue().turns[0].labels == {0: 5.0}
    assert log.read(read_head).pending == 1


def test_feedback_on_a_dialogue_goes_to_its_last_turn(log):
    log.add(decision("1"), decision("2", ["hi", "a", "more"]), feedback(dialogue="d", reward=2.0))
    assert [turn.reward for turn in log.dialogue().turns] == [None, 2.0]


def test_a_new_label_or_rating_replaces_the_last(log):
    log.add(decision("1"), *(feedback("1", label=n, rating=n, end=True) for n in (1.0, 4.0)))
    dialogue = log.dialogue()
    assert (dialogue.rating, dialogue.turns[0].labels) == (4.0, {0: 4.0})


def test_a_corrected_sent_voids_the_probability_and_moves_the_cost(log):
    log.add(decision("1"), feedback("1", sent=1))
    [turn] = log.dialogue().turns
    assert (turn.sent, turn.probability, turn.cost) == (1, None, 0.0)


def test_feedback_that_does_not_fit_its_decision_is_refused_by_name(log):
    wrong = [feedback("1", sent=2), feedback("1", labels={2: 3.0}), feedback("1", "e", reward=1.0)]
    receipts = log.add(decision("1"), *wrong)
    assert [each.field for each in receipts[1:]] == ["sent", "index", "dialogue_id"]


def test_a_turn_that_was_not_logged_cuts_the_transition(log):
    said = ["hi", "a", "more", "a", "again", "unlogged", "still there?"]
    log.add(decision("1", said[:1]), decision("2", said[:3]), decision("3", said))
    assert [turn.successor for turn in log.dialogue().turns] == [1, None, None]


def test_a_regenerated_reply_takes_the_place_of_the_old(log):
    said = ["hi", "a", "more"]
    log.add(decision("1"), decision("2", said), decision("3", said, replaces="2"))
    turns = log.dialogue().turns
    assert [(t.successor, t.replaced) for t in turns] == [(2, False), (None, True), (None, False)]


def test_an_idle_dialogue_ends_and_a_later_turn_reopens_it(log):
    log.add(decision("1", time=1.0), decision("other", dialogue="e", time=9.0))
    idle = log.read(idle_dialogues, 5.0)
    assert idle == ["d"]
    log.read(end_dialogues, idle, 5.0, 10.0)
    assert log.dialogue().ended
    log.add(decision("2", time=11.0))
    assert not log.dialogue().ended


def test_nothing_queued_or_late_brings_an_erased_dialogue_back(log):
    log.add(decision("1"))
    assert log.read(erase, ["d"], 5.0) == 1
    log.add(decision("1", time=6.0), decision("queued", time=4.0), feedback("1", text="secret"))
    assert log.read(read_ledgers, ["d"]) == {}
    assert log.read(read_head).pending == 0


def test_an_erasure_leaves_the_rate_of_feedback_alone(log):
    log.add(decision("1"), decision("2", dialogue="e"), feedback("1", reward=1.0))
    log.read(erase, ["e"], 5.0)
    head = log.read(read_head)
    assert (head.turns, head.feedback, head.selects) == (1, 1, 2)


def test_a_page_is_bounded_by_bytes_and_holds_at_least_one_entry(log):
    log.add(*(decision(str(n), [str(n) * size]) for n, size in enumerate([400, 400, 9_000, 400])))
    pages = [log.read(entries_after, after, 9, (), 2_000) for after in (0, 2, 3, 4)]
    assert [[each.position for each in page] for page in pages] == [[1, 2], [3], [4], []]


def test_long_dialogues_make_short_pages_and_none_is_skipped(log, monkeypatch):
    monkeypatch.setattr(reading, "_PAGE_TURNS", 3)
    log.add(*(decision(str(n), dialogue=name) for n, name in enumerate("abbccccd")))
    page, cursor = log.read(page_of_ledgers, None, 9)
    assert ([each.id for each in page], cursor) == (["a", "b"], 2)
    assert [each.id for each in all_ledgers(log.database)] == ["a", "b", "c", "d"]
