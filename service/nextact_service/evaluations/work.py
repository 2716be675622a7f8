"""Does an evaluation: reads the log, keeps each policy from what it was trained on, estimates."""

import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

from nextact_models.algorithms.material import mapped
from nextact_models.dialogue.history import Dialogue
from nextact_models.dialogue.objective import Objective
from nextact_models.dialogue.training import NothingToLearn, stage
from nextact_models.evaluation.crossfitting import FOLDS, Crossfit, crossfit
from nextact_models.evaluation.episodes import Episodes
from nextact_models.evaluation.offpolicy import Appraisal, PolicyFor, always, appraise
from nextact_models.policy.builtin import load_builtin
from nextact_models.policy.scorer import CorruptWeights
from nextact_service.errors import Problem
from nextact_service.evaluations.requests import EvaluationRequest, Figures, PolicyReport
from nextact_service.jobs import Work
from nextact_service.policies import BUILT_IN, split
from nextact_service.settings import Settings
from nextact_service.training.reading import past_window, read_log
from nextact_service.training.requests import TrainingRequest
from nextact_service.versions import load_version
from nextact_storage.database import Database
from nextact_storage.jobs import Job
from nextact_storage.log.ages import begun_after
from nextact_storage.log.head import read_head
from nextact_storage.policies import DEFAULT, STARTER, read_policies, read_versions

_FRESH_SHARE = 0.25
"""With this much of the log newer than a version, the version itself is scored, on that part."""
_MODEL_TURNS = 10_000
"""A simulator that only assists the estimators is fitted to the newest turns alone."""


@dataclass
class _Subject:
    """A policy that is asked about, and how it is to be scored."""

    reference: str
    version: int
    episodes: Episodes
    scored: PolicyFor
    held_out: str = "it was not trained on this log"
    found: Appraisal | None = None


def work(database: Database, job: Job, settings: Settings) -> Work:
    request = EvaluationRequest.model_validate(job.request)
    with database.read() as connection:
        head, objective = read_head(connection), read_policies(connection)[DEFAULT].objective
    reading = read_log(database, head.position, request)
    logged = yield from mapped(reading, stage("reading the log", 0.0, 0.1))
    mature = past_window(logged, settings.outcome_window_hours, time.time())
    log = _Log(database, mature, objective, labels_only=head.labels_only(objective))

    references, subjects = list(dict.fromkeys(request.policies)), []
    for number, reference in enumerate(references):
        start, end = (0.1 + 0.5 * each / len(references) for each in (number, number + 1))
        subjects.append(
            (yield from mapped(log.subject(reference), stage("holding out", start, end)))
        )
    if not log.episodes:
        for subject in subjects:
            subject.found = Appraisal({}, reason=_why_none(logged, mature))
    model = yield from mapped(log.model(), stage("fitting the simulator", 0.6, 0.8))
    while waiting := [each for each in subjects if each.found is None]:
        batch = [each for each in waiting if each.episodes is waiting[0].episodes]
        left = (len(waiting), len(waiting) - len(batch))
        scoring = appraise(batch[0].episodes, [each.scored for each in batch], model)
        progress = stage("scoring", *(1 - 0.2 * each / len(subjects) for each in left))
        for subject, found in zip(batch, (yield from mapped(scoring, progress)), strict=True):
            subject.found = found
    report = {each.reference: _report(each, log.labels_only) for each in subjects}
    return lambda _: {"report": report}


class _Log:
    def __init__(
        self,
        database: Database,
        dialogues: Sequence[Dialogue],
        objective: Objective,
        *,
        labels_only: bool,
    ) -> None:
        self._database, self._dialogues, self._objective = database, dialogues, objective
        self.labels_only = labels_only
        self.episodes = self._episodes(dialogues)
        self._model: Crossfit | None = None

    def subject(self, reference: str) -> Generator[float, None, _Subject]:
        name, version = split(reference)
        with self._database.read() as connection:
            policies = read_policies(connection)
            if name in BUILT_IN:
                built_in = load_builtin(name, policies[DEFAULT].encoder)
                return _Subject(reference, STARTER, self.episodes, always(built_in))
            version = policies[name].live if version is None else version
            try:
                scorer = load_version(connection, name, version)
            except CorruptWeights as error:
                raise Problem(f"{name}@{version} is corrupt: {error}") from error
            subject = _Subject(reference, version, self.episodes, always(scorer))
            if version == STARTER or not self.episodes:
                return subject
            (trained,) = read_versions(connection, name, version)
            fresh = begun_after(connection, self.episodes.ids, trained.position)
        if len(fresh) >= _FRESH_SHARE * len(self.episodes.ids):
            subject.episodes = self._episodes([d for d in self._dialogues if d.id in fresh])
            subject.held_out = "scored only on dialogues that began after its training"
            return subject
        request = TrainingRequest.model_validate(trained.request)
        config = request.config(scorer.yardstick.objective, scorer.weights.encoder_setting)
        reading = read_log(self._database, trained.position, request)
        try:
            # Most of these are in memory already, and are not held twice.
            known = {each.id: each for each in self._dialogues}
            seen = [
                known[each.id] if known.get(each.id) == each else each
                for each in (yield from mapped(reading, lambda _: 0.0))
            ]
            subject.scored = stand_ins = yield from crossfit(seen, config)
        except NothingToLearn:
            reason = "it was trained on too little feedback for any to be held out"
            subject.found = Appraisal({}, reason=reason)
            return subject
        self._model = self._model or stand_ins
        subject.held_out = (
            f"its training was repeated with each of {FOLDS} folds left out, and scored there"
        )
        return subject

    def model(self) -> Generator[float, None, Crossfit | None]:
        """Simulators, each held out from one fold. A policy's stand-ins serve, if there are any."""
        if self._model or not self.episodes:
            return self._model
        share = _MODEL_TURNS / sum(len(each.turns) for each in self._dialogues)
        newest = self._dialogues[-1 - int(share * len(self._dialogues)) :]
        try:
            return (yield from crossfit(newest, TrainingRequest().config(self._objective)))
        except NothingToLearn:
            return None

    def _episodes(self, dialogues: Sequence[Dialogue]) -> Episodes:
        return Episodes.of(dialogues, self._objective, labels_only=self.labels_only)


def _why_none(logged: Sequence[Dialogue], mature: Sequence[Dialogue]) -> str:
    if not logged:
        return "the log has no dialogues"
    if not mature:
        return "every dialogue is still in its outcome window"
    if not any(turn.probability for each in mature for turn in each.turns):
        return "the log has no probabilities, so what else might have been sent is unknown"
    if not any(each.ended for each in mature):
        return "no dialogue has ended yet"
    return "no dialogue that has ended has the candidates and the probability of every choice"


def _figures(found: Appraisal, estimator: str) -> Figures:
    value, low, high = found.interval(estimator)
    effective = found.estimates[estimator].effective
    return Figures(value=value, low=low, high=high, effective_sample_size=effective)


def _report(subject: _Subject, labels_only: bool) -> dict[str, Any]:
    estimates, headline, reason = found = subject.found or Appraisal({})
    estimators = {name: _figures(found, name) for name in estimates}
    return PolicyReport(
        **estimators.get(headline or "", Figures()).model_dump(),
        reason=reason,
        estimator=headline,
        estimators=estimators,
        version=subject.version,
        basis="labels" if labels_only else "outcomes",
        dialogues=len(subject.episodes.ids),
        held_out=subject.held_out,
    ).model_dump()
