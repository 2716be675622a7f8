"""The online learner: it follows the log, and keeps the head of one policy version.

There are two regressions over the same features. One learns labels, with no future. The other
learns what the version's value leaves unexplained of the objective, by temporal differences:

    value = trust · (Q + labels) − cost + outcomes        if the version was trained on labels
    value = Q + trust · labels − cost + outcomes          if it was trained on outcomes

`trust` is 1 until the log has a reward or a rating, and then fades to a tie-break.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct, structs

from nextact_models.dialogue.filters import DEFAULT_FILTER, FilterName
from nextact_models.dialogue.history import Change, Dialogue, Turn
from nextact_models.dialogue.objective import Objective, label_weight
from nextact_models.online.events import (
    Outcome,
    changed_labels,
    changed_turns,
    key_of_reply,
    outcome_of,
)
from nextact_models.online.filters import FILTERS, Doubles, Linearised, Transition
from nextact_models.online.regression import Lesson, Regression
from nextact_models.online.relevance import Prior
from nextact_models.online.roster import Roster
from nextact_models.online.search import Search
from nextact_models.online.tally import RatingModel, Tally
from nextact_models.online.views import View, Views
from nextact_models.policy.basis import DISTRUST
from nextact_models.policy.head import LARGEST, USUAL_NOISE, Head, weight_draws
from nextact_models.policy.packing import pack, unpack
from nextact_models.policy.scorer import CorruptWeights, Scorer
from nextact_models.policy.slots import Kind

_TIMID, _BOLDNESS, _WARM_UP = 0.1, 0.6, 1000
"""The draws widen, and are half-way after so many lessons: the longer a policy has run, the
longer it is likely to profit from what it tries. At 1, exploring cost more than it won."""
_CURIOSITY, _CURIOSITY_AFTER_CHANGE, _LATE_CURIOSITY = 1.6, 2.6, 0.2
_GUESS_NOISE = 8.0
_REPLAYED_NOISE, _PLANNED = 5.0, 0.2
_REPLAYED_AT_ONCE = 16
_CAUTION, _WHOLE_CAUTION = 0.12, 0.5
"""Taken off what a plan expects of a next turn, in standard deviations of a lesson. The best of
several noisy values is too high, and a head that believes it stalls where the plan would finish.
A dialogue gets at most the whole in all, or losing the user would beat a long way to a prize."""


class _State(Struct):
    roster: Roster
    tally: Tally
    search: Search
    labels: Regression | None = None
    outcomes: Regression | None = None
    ratings: RatingModel | None = None


class Learner:
    """Its state depends on the changes and their order alone, not on batches or restarts."""

    def __init__(
        self, scorer: Scorer, objective: Objective, filter_name: FilterName = DEFAULT_FILTER
    ) -> None:
        self._scorer = scorer
        self._objective = objective
        self._filter = FILTERS[filter_name]
        trained, roster = scorer.yardstick, Roster.start(scorer.head.slots.first)
        self._state = _State(roster, Tally.start(trained), Search(trained.wins))
        self._views = Views(scorer, objective)
        self._replaying = False

    @property
    def waits_for_feedback(self) -> bool:
        """Whether a turn teaches nothing until it has feedback. Later, no reward is a lesson."""
        return self._state.tally.labels_only

    def learn(self, changes: Sequence[Change]) -> bool:
        """Takes one change for each event of the log, in order. True if the weights moved."""
        moved = False
        for change in changes:
            moved |= self._learn_labels(change) | self._learn_outcomes(change)
            moved |= self._state.search.note_ending(change)
        return moved

    def replay(self, dialogues: Sequence[Dialogue], events: int = 0) -> None:
        """Carries online learning over to a new version, from dialogues that it was trained on.

        Only what the version still gets wrong moves the mean. The rest narrows the uncertainty.
        `events` is the length of the log that they end.
        """
        tally, search, trained = self._state.tally, self._state.search, self._scorer.yardstick
        if any(map(self._objective.has_outcome, dialogues)):
            self._demote_labels()
        labels_only = tally.labels_only
        turns = [turn for dialogue in dialogues for turn in dialogue.turns]
        self._replaying = True
        for start in range(0, len(dialogues), _REPLAYED_AT_ONCE):
            part = dialogues[start : start + _REPLAYED_AT_ONCE]
            self._views.prepare(
                [t for each in part for t in each.turns if t.labels or not labels_only]
            )
            for dialogue in part:
                change = Change(Dialogue(id=dialogue.id, turns=()), dialogue)
                # The version's own tie-break has had these labels.
                if trained.labels_only:
                    self._learn_labels(change)
                self._learn_outcomes(change)
                search.note_ending(change)
        self._replaying, search.age = False, events
        if not trained.labels_only:
            # The version's own counts include what was replayed.
            search.wins, tally.outcomes = trained.wins, trained.outcomes
        self._views.forget()
        self._state.roster.replayed_at = self._state.roster.time
        # What a version has fitted predicts its own training data too well to be judged on them.
        for regression in filter(None, (self._state.labels, self._state.outcomes)):
            regression.kalman.zero(self._views.fitted_outputs(turns))

    def publish(self) -> bytes:
        """The head, for `Scorer.with_online`."""
        roster, tally, search, labels, outcomes, _ = structs.astuple(self._state)
        trained = self._scorer.yardstick
        untaught = Head.untaught(
            roster.slots.first, structs.replace(trained, objective=self._objective)
        )
        leading = (labels or outcomes) if tally.labels_only else (outcomes or labels)
        latitude, lookahead = search.latitude(tally.continuing), self._scorer.lookahead
        if leading is None:
            return pack(structs.replace(untaught, latitude=latitude))
        size, unit = roster.slots.end, tally.yardstick(self._objective).scale
        novelty = lookahead.novelty if lookahead else None
        trust = trained.fullness * label_weight(tally.outcomes)
        mean, belief = np.zeros(size), leading.belief(size)
        for regression, weight in ((labels, trust), (outcomes, 1 / unit)):
            if regression:
                mean += weight * (belief if regression is leading else regression.belief(size)).mean
        urges = _curiosity(leading, roster.choices) * roster.neglect()
        head = Head(
            slots=roster.slots,
            mean=mean.astype(np.float32),
            draws=(belief.root @ weight_draws(size)).astype(np.float16),
            urges=urges.astype(np.float32),
            variances=belief.variances.astype(np.float32),
            noise=leading.watch.noise,
            boldness=_TIMID + _warmth(leading.step) * (_BOLDNESS - _TIMID),
            latitude=latitude,
            par=novelty.par * trained.scale / unit if novelty else -LARGEST,
            trust=trust * unit if trained.labels_only else trained.scale,
            unit=unit,
            cost_weight=self._objective.cost,
        )
        return pack(head)

    def save(self) -> bytes:
        """Everything, for `restore`. It holds hashes and numbers, and no text."""
        return pack(self._state)

    def restore(self, saved: bytes) -> None:
        """Raises CorruptWeights, and changes nothing, if this version did not save the bytes."""
        try:
            state = unpack(saved, _State)
        except ValueError as error:
            raise CorruptWeights(f"the learner's state cannot be read: {error}") from error
        if state.roster.slots.first != self._state.roster.slots.first:
            raise CorruptWeights("the learner's state belongs to another version")
        self._state = state

    def _learn_labels(self, change: Change) -> bool:
        moved, tally = False, self._state.tally
        for index in changed_turns(change):
            for candidate, label in changed_labels(change, index):
                moved |= self._learn_label(change.after.turns[index], candidate, label)
        if moved and tally.labels_only:
            self._state.search.note_label(change)
        return moved

    def _learn_outcomes(self, change: Change) -> bool:
        moved, tally = False, self._state.tally
        if tally.labels_only and self._objective.has_outcome(change.after):
            self._demote_labels()
            change = Change(Dialogue(id=change.after.id, turns=()), change.after)
        rating = change.after.rating
        if self._objective.rating and rating is not None and rating != change.before.rating:
            tally.note_rating(rating, change.before.rating)
        for index in changed_turns(change):
            before, after = outcome_of(change.before, index), outcome_of(change.after, index)
            if before and self._state.outcomes and (after is None or after.sent != before.sent):
                tally.note_worth(before.key, 0.0)
                moved |= self._state.outcomes.withdraw(self._lesson(before, news=False))
                before = None
            if after and self._teaches(before, after):
                moved |= self._learn_outcome(before, after)
        return moved

    def _demote_labels(self) -> None:
        if self._state.tally.labels_only:
            self._state.tally.labels_only = False
            self._state.tally.sizes.clear()
            # Until now it has learned costs alone, with no future.
            self._state.outcomes = None

    def _learn_label(self, turn: Turn, candidate: int, label: float | None) -> bool:
        view, state = self._views.of(turn), self._state
        phi = self._admit(view, candidate)
        if state.labels is None:
            distrust = DISTRUST if self._scorer.yardstick.labels_only else 0.0
            state.labels = Regression.start(
                Linearised, Prior.start(state.roster.priors), bootstraps=False, distrust=distrust
            )
        surprise = self._objective.of_label(label or 0.0) - float(view.label[candidate])
        lesson = Lesson(
            key_of_reply(turn, candidate),
            Transition(phi, surprise),
            view.source(candidate),
            state.roster.born,
            state.roster.time,
        )
        return state.labels.withdraw(lesson) if label is None else self._teach(state.labels, lesson)

    def _teach(self, regression: Regression, lesson: Lesson) -> bool:
        changed_at = regression.changed_at
        moved = regression.teach(lesson)
        if regression.changed_at != changed_at:
            self._state.roster.doubt()
        return moved

    def _teaches(self, before: Outcome | None, after: Outcome) -> bool:
        news = before is None or before.feedback != after.feedback
        if self._state.tally.labels_only:
            return news and not all(each.cost_is_as_offered for each in (after, before or after))
        if before and before.is_complete and after.is_complete:
            return news or before.terminal != after.terminal
        if after.is_complete or (before and before.terminal):
            return True
        # Feedback on an open turn is learned at once, with a guess for what will follow.
        return news and (after.turn.reward is not None or not after.cost_is_as_offered)

    def _learn_outcome(self, before: Outcome | None, after: Outcome) -> bool:
        state, tally = self._state, self._state.tally
        news = before is None or before.feedback != after.feedback
        was_sure = tally.is_sure_of_size
        tally.note_worth(after.key, self._worth(after.turn))
        phi = self._admit(self._views.of(after.turn), after.sent)
        if state.outcomes is None:
            state.outcomes = Regression.start(
                self._filter, Prior.start(state.roster.priors), bootstraps=True
            )
        yardstick = tally.yardstick(self._objective)
        if yardstick.scale != state.outcomes.unit:
            state.search.note_unit(yardstick.scale / state.outcomes.unit if was_sure else 1.0)
            state.outcomes.change_unit(yardstick.scale, mistaken=not was_sure)
        if news and (after.turn.reward or after.rating is not None):
            tally.outcomes += 1
            reward = self._objective.reward * (after.turn.reward or 0.0)
            state.search.wins += after.rating is not None or yardstick.as_win(reward)
        if tally.rated:
            state.outcomes.recentre(self._objective.of_rating(yardstick.typical_rating))
        if news and tally.rated and after.rating is not None:
            state.ratings = state.ratings or RatingModel.start(state.roster.width)
            state.ratings.update(
                phi, self._objective.of_rating(after.rating) - state.outcomes.centre
            )
        lesson = self._lesson(after, news=news, phi=phi)
        if after.is_complete and not tally.labels_only and not (before and before.is_complete):
            tally.note_future(state.outcomes.kalman.future(lesson.transition))
            state.search.age += 1
        return self._teach(state.outcomes, lesson)

    def _lesson(self, outcome: Outcome, *, news: bool, phi: Doubles | None = None) -> Lesson:
        roster, tally, _, _, outcomes, ratings = structs.astuple(self._state)
        view, yardstick = self._views.of(outcome.turn), tally.yardstick(self._objective)
        if phi is None:
            phi = roster.phi(view.basis)[outcome.sent].astype(np.float64)
        reward = yardstick.scale * yardstick.of_worth(self._worth(outcome.turn))
        reward -= float(view.worth(yardstick)[outcome.sent])
        noise = self._noise()
        transition = Transition(phi, reward, discount=yardstick.discount, noise=noise)
        guess, centred = None, outcome.terminal and tally.rated
        if centred:
            if outcome.rating is not None:
                rating = self._objective.of_rating(outcome.rating)
            else:
                rating = outcomes.centre + (ratings.predict(phi) if ratings else 0.0)
            transition = transition._replace(reward=reward + rating)
        elif outcome.successor and yardstick.discount:
            following = self._views.of(outcome.successor)
            share = min(_CAUTION, _WHOLE_CAUTION * (1.0 - tally.continuing)) * following.planned
            caution = share * outcomes.watch.noise * outcomes.unit
            offsets = following.worth(yardstick)[following.eligible]
            transition = transition._replace(
                successors=roster.phi(following.basis)[following.eligible].astype(np.float64),
                offsets=offsets - following.softened - caution,
            )
        elif not outcome.is_complete and yardstick.discount:
            guess = tally.future
            transition = transition._replace(noise=noise + _GUESS_NOISE * tally.continuing)
        source = view.source(outcome.sent)
        return Lesson(
            outcome.key, transition, source, roster.born, roster.time, guess, centred, news
        )

    def _noise(self) -> float:
        """Lessons count for less if the version has already planned whole dialogues on them.

        At full weight the head would trade that plan for its own noisier one, and be left too sure
        to learn from what comes next.
        """
        if not self._replaying or self._scorer.yardstick.labels_only:
            return 1.0
        return 1.0 + (_REPLAYED_NOISE - 1.0) * min(self._state.tally.continuing / _PLANNED, 1.0)

    def _worth(self, turn: Turn) -> float:
        return max(-LARGEST, min(LARGEST, self._objective.of_turn(turn)))

    def _admit(self, view: View, candidate: int) -> Doubles:
        state = self._state
        phi, kept = state.roster.admit(view.basis, candidate)
        for regression in filter(None, (state.labels, state.outcomes)):
            regression.follow(state.roster.priors, kept)
        if state.ratings and kept is not None:
            state.ratings.resize(kept, state.roster.width)
        return phi


def _warmth(lessons: int) -> float:
    return lessons / (lessons + _WARM_UP)


def _curiosity(regression: Regression, choices: float) -> float:
    """How hard neglect urges a try: harder where sources or replies have been seen to differ.

    Trying all of many costs a young policy more than it is sure to win back.
    """
    differences = regression.prior.variances[[Kind.SOURCE, Kind.REPLY]].mean().clip(0.4, 2.0)
    noise = max(regression.watch.noise, 0.8 * USUAL_NOISE)
    warmth = _warmth(regression.step - regression.changed_at)
    early = (_CURIOSITY_AFTER_CHANGE if regression.changed_at else _CURIOSITY) / max(
        choices, 2
    ) ** 1.5
    return float((early + _LATE_CURIOSITY * warmth**2) * differences * noise)
