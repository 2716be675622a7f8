"""A shop where the answer to one question, in any of its wordings, decides what to offer."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from nextact_models.algorithms.material import completed
from nextact_models.algorithms.training import train
from nextact_models.algorithms.transitions import read_log
from nextact_models.dialogue.history import Change, Dialogue, Turn
from nextact_models.dialogue.objective import Objective, Yardstick
from nextact_models.dialogue.situation import Candidate, Message, Situation
from nextact_models.dialogue.training import TrainingConfig
from nextact_models.online.learner import Learner
from nextact_models.policy.builtin import load_starter
from nextact_models.policy.scorer import Scorer
from nextact_service.demo.help_desk import HelpDesk
from nextact_service.demo.world import Reaction, World, at_random, play

WISHES = {"tea": ("Something leafy.", "Earl Grey maybe."), "cake": ("Sugar now!", "Any pastry.")}
FILLERS = ("Hmm.", "Right.")
REPLIES = {
    "ask": ("Fancy anything?", "Which appeals?"),
    "chat": ("Nice weather.", "Busy day."),
    "tea": ("Here's a pot.", "One cup coming."),
    "cake": ("Have this slice.", "Fresh from our oven."),
}


class Shop(World):
    replies = REPLIES

    def begin(self):
        self.wish, self.asked = self.rng.choice(list(WISHES)), False
        return "Hello."

    def offer(self):
        return list(REPLIES)

    def react(self, move):
        if move in WISHES or self.turn > 5:
            return Reaction(None, reward=float(move == self.wish))
        self.asked |= move == "ask"
        return Reaction(self.rng.choice(WISHES[self.wish] if move == "ask" else FILLERS))

    def prefer(self):
        return [self.wish if self.asked else "ask"]


def after(*texts):
    messages = [Message(("user", "assistant")[n % 2], text) for n, text in enumerate(texts)]
    return Situation(messages, [Candidate(each[0]) for each in REPLIES.values()])


def trained_on(world, policy, dialogues=300):
    log = [play(world, policy)[0] for _ in range(dialogues)]
    return completed(train(log, TrainingConfig(), None)).scorer


@pytest.fixture(scope="module")
def scorer():
    return trained_on(Shop(0), at_random)


@pytest.fixture(scope="module")
def incurious():
    """Its log asks the question, but hardly ever offers anything afterwards."""
    world = Shop(0)

    def policy(situation):
        offers = [any(each.text in REPLIES[w] for w in WISHES) for each in situation.candidates]
        weights = np.where(offers, 0.002 if world.asked else 1.0, 1.0)
        return weights / weights.sum()

    return trained_on(world, policy)


def remembered(scorer, block, *texts):
    """The words in one of a state's blocks."""
    reader, scored = scorer.lookahead.reader, scorer.score([after(*texts)])
    states = reader.read(scored.reading, scored.liking)[0].to_scipy().toarray()[0]
    return set(np.flatnonzero(states[reader.terms + block * reader.words.width]).tolist())


def family(scorer, block, *texts):
    (found,) = set(scorer.lookahead.reader.families[list(remembered(scorer, block, *texts))]) - {-1}
    return found


def test_wordings_of_a_reply_and_answers_to_a_question_make_families(scorer):
    ours = [{family(scorer, 1, "", text, "") for text in each} for each in REPLIES.values()]
    answers = [*WISHES["tea"], *WISHES["cake"]]
    theirs = [{family(scorer, 0, text) for text in each} for each in (answers, FILLERS)]
    assert [len(each) for each in ours + theirs] == [1] * 6
    assert len(set().union(*ours, *theirs)) == 6


def test_a_state_knows_which_answer_came_last_whatever_followed_it(scorer):
    tea, cake = (remembered(scorer, 0, each[0]) for each in WISHES.values())
    latest = remembered(scorer, 4, WISHES["tea"][0], "", WISHES["cake"][0], "", FILLERS[0])
    assert cake <= latest
    assert not tea & latest


def test_it_asks_and_then_offers_what_each_wording_wished_for(scorer):
    answered = [after("Hello.", REPLIES["ask"][1], t) for each in WISHES.values() for t in each]
    choices = scorer.choose([after("Hello."), *answered], [0.0] * 5)
    moves = [list(REPLIES)[np.argmax(each.values)] for each in choices]
    assert moves == ["ask", "tea", "tea", "cake", "cake"]


def test_online_feedback_carries_over_to_other_wordings_and_past_small_talk(scorer):
    def offering(wish, filler, wording):
        said = after("Hello.", REPLIES["ask"][0], wish, REPLIES["chat"][0], filler)
        return structs.replace(said, candidates=[Candidate(REPLIES["tea"][wording])])

    learner, (tea, cake) = Learner(scorer, Objective()), (each[0] for each in WISHES.values())
    for number in range(20):
        wish, reward = ((tea, 0.0), (cake, 1.0))[number % 2]
        situation = offering(wish, FILLERS[0], 0)
        turn = Turn(decision_id=str(number), situation=situation, sent=0, reward=reward)
        dialogue = Dialogue(id=str(number), turns=[turn], ended=True)
        learner.learn([Change(Dialogue(id=dialogue.id, turns=()), dialogue)])
    unseen = [offering(wish, FILLERS[1], 1) for wish in (tea, cake)]
    before, learned = (
        [choice.values[0] for choice in each.choose(unseen, [0.0, 0.0])]
        for each in (scorer, scorer.with_online(learner.publish()))
    )
    assert before[0] - before[1] > 0.7
    assert learned[1] - learned[0] > 0.5


def test_the_wordings_of_a_reply_that_seldom_works_make_a_family_too():
    world, yardstick = HelpDesk(0), Yardstick(labels_only=False)
    log = [play(world, at_random)[0] for _ in range(200)]
    reader = completed(read_log(log, load_starter(), yardstick, np.random.default_rng(0))).reader

    def families(wordings):
        scored = load_starter().score([Situation((), [*map(Candidate, wordings)])])
        actions = reader.read(scored.reading, scored.liking)[1].to_scipy().toarray()
        return frozenset(reader.families[actions[:, reader.terms].argmax(axis=1)].tolist())

    fixes = {families(each) for move, each in world.replies.items() if move.startswith("fix")}
    assert [len(each - {-1}) for each in fixes] == [1] * 6


def test_untried_offers_lure_exploration_and_so_does_the_question_before_them(incurious, scorer):
    situations = [after("Hello."), after("Hello.", REPLIES["ask"][0], WISHES["tea"][0])]
    stored = Scorer.from_files(*incurious.to_files())
    opening, answered = stored.score(situations).sight.prospects[1].reshape(2, 4)
    assert answered[2:].min() > 3 * opening[2:].max()
    assert opening[0] > 1.5 * opening[2:].max()
    assert scorer.score(situations).sight.prospects[1][6:].max() < answered[2:].min() / 2


def test_a_dialogue_below_par_is_explored_more_but_never_past_the_cap(scorer):
    def explored(par, cap=1.0):
        head = structs.replace(scorer.head, latitude=0.01, par=par)
        served = Scorer(scorer.weights, scorer.yardstick, scorer.lookahead, head)
        situation = after("Hello.", REPLIES["ask"][0], WISHES["tea"][0])
        return served.choose([situation], [cap])[0].probabilities[3]

    assert explored(par=5.0) > 3 * explored(par=-5.0)
    assert explored(par=5.0, cap=0.01) <= 0.01


def test_a_score_of_dialogues_shows_which_replies_end_one():
    going_on = trained_on(Shop(0), at_random, 20).score([after("Hello.")]).sight.prospects[0]
    assert going_on[:2].min() > going_on[2:].max() + 0.5


def test_while_few_answers_have_been_heard_going_on_lures_as_much_as_anything_untried():
    novelty = trained_on(Shop(0), at_random, 50).lookahead.novelty
    assert novelty.onward.min() > 0.7 * novelty.bonuses.max() > 0


def test_in_a_wide_search_a_slight_lead_does_not_take_most_tries(scorer):
    head = structs.replace(scorer.head, latitude=5.0)
    served = Scorer(scorer.weights, scorer.yardstick, scorer.lookahead, head)
    ask, chat, *offers = served.choose([after("Hello.")], [1.0])[0].probabilities
    assert min(ask, chat) > 0.25
    assert max(offers) < 0.2


@pytest.mark.parametrize(("times", "marked"), [(1, 0), (2, 1), (3, 2), (4, 3), (7, 3)])
def test_a_state_says_how_often_a_family_has_come_up_in_any_wording(scorer, times, marked):
    turns = [(REPLIES["chat"][0], FILLERS[n % 2]) for n in range(times)]
    scored = scorer.score([after("Hello.", *(text for turn in turns for text in turn))])
    reader = scorer.lookahead.reader
    state = reader.read(scored.reading, scored.liking)[0].to_scipy().toarray()[0]
    expected = np.arange(3) < marked
    assert state[reader.tallies[family(scorer, 0, FILLERS[0])]].tolist() == expected.tolist()
    assert not state[reader.tallies[family(scorer, 0, WISHES["tea"][0])]].any()


@pytest.fixture(scope="module")
def half_tried():
    """Its log makes offers after the question, and after small talk, but not after both."""
    world = Shop(0)

    def policy(situation):
        chatted = any(each.content in FILLERS for each in situation.messages)
        offers = [any(each.text in REPLIES[w] for w in WISHES) for each in situation.candidates]
        weights = np.where(offers, float(not (chatted and world.asked)), 1.0)
        return weights / weights.sum()

    return trained_on(world, policy)


ASKING, CHATTING = (REPLIES["ask"][0], WISHES["tea"][0]), (REPLIES["chat"][0], FILLERS[0])


def test_a_well_tried_offer_lures_again_at_a_stage_where_it_was_never_tried(half_tried):
    situations = after("Hello.", *ASKING), after("Hello.", *CHATTING, *ASKING)
    tried, untried = half_tried.score(situations).sight.prospects[1].reshape(2, 4)
    assert untried[2:].min() > 2 * tried[2:].max()


def test_a_reply_lures_by_the_untried_stage_that_it_leads_to(half_tried):
    lookahead = half_tried.lookahead
    novelty = structs.replace(lookahead.novelty, onward=0 * lookahead.novelty.onward)
    by_stage = replace(half_tried, lookahead=structs.replace(lookahead, novelty=novelty))
    _, chat, *offers = by_stage.score([after("Hello.", *ASKING)]).sight.prospects[1]
    assert chat > 1.3 * max(offers)


def test_caution_widens_the_lead_of_finishing_over_stalling(scorer, monkeypatch):
    world = Shop(1)
    log = [play(world, at_random)[0] for _ in range(300)]

    def lead():
        learner = Learner(scorer, Objective())
        learner.replay(log)
        served = scorer.with_online(learner.publish())
        ask, chat, tea, _ = served.choose([after("Hello.", *ASKING)], [0.0])[0].values
        return tea - max(ask, chat)

    cautious = lead()
    monkeypatch.setattr("nextact_models.online.learner._CAUTION", 0.0)
    assert cautious > max(lead(), 0) + 0.01
