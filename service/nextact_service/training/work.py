"""Does a training: reads the log, trains, and decides whether the version goes live."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from nextact_models.algorithms.checks import HeldOut
from nextact_models.algorithms.material import mapped
from nextact_models.algorithms.training import train
from nextact_models.dialogue.training import Progress, stage
from nextact_models.evaluation.promotion import Verdict, check
from nextact_models.policy.scorer import CorruptWeights, Scorer
from nextact_service.errors import Problem
from nextact_service.jobs import Work
from nextact_service.policies import go_live
from nextact_service.settings import Settings
from nextact_service.training.probation import is_wary
from nextact_service.training.reading import past_window, read_log
from nextact_service.training.requests import TrainingRequest
from nextact_service.versions import load_live, start_learner
from nextact_storage import online
from nextact_storage import policies as store
from nextact_storage.database import Database
from nextact_storage.jobs import Job
from nextact_storage.log.ages import begun_after
from nextact_storage.log.head import read_head
from nextact_storage.policies import Policy, Promotion, Version

_READ, _TRAINED = 0.05, 0.95
_MOST_CHECKED = 300
"""Dialogues from each held-out fold. It bounds what the check costs."""


def work(database: Database, job: Job, settings: Settings) -> Work:
    request = TrainingRequest.model_validate(job.request)
    with database.read() as connection:
        head = read_head(connection)
        before = store.read_policies(connection)[request.policy]
        number, live, _ = load_live(connection, before)
        # After a rollback, `learn_from` is where the log can be trusted again.
        live_to = max(store.trained_to(connection, before.name, number), before.learn_from)
        wary = is_wary(connection, before, head)
    reading = read_log(database, head.position, request)
    dialogues = yield from mapped(reading, stage("reading the log", 0.0, _READ))
    if request.since and not dialogues:
        raise Problem("since: every dialogue fell silent before that time")
    config = request.config(before.objective, before.encoder)
    trained = yield from mapped(train(dialogues, config, live), _within_job)
    del dialogues
    yield Progress("checking for harm", _TRAINED)
    held_out = _unseen(database, trained.held_out, live_to, settings.outcome_window_hours)
    checked = (
        Verdict(False, trained.harm)
        if trained.harm
        else check(held_out, live, before.objective, wary=wary)
    )
    yield Progress("carrying over the online learning", _TRAINED)
    weights, manifest = trained.scorer.to_files()
    try:
        scorer = Scorer.from_files(weights, manifest)
    except CorruptWeights as error:
        raise Problem(f"the training diverged: {error}") from error
    learner = start_learner(database, before, scorer, head.position)
    published, saved = learner.publish(), learner.save()

    def publish(connection: Connection) -> dict[str, Any]:
        now = time.time()
        policy = store.read_policies(connection)[request.policy]
        number = store.last_versions(connection).get(policy.name, store.STARTER) + 1
        version = Version(number, now, head.position, job.request, trained.report)
        store.add_version(connection, policy.name, version, weights, manifest)
        promoted, reason = _verdict(policy, request, checked, job.automatic)
        if promoted:
            go_live(connection, policy, number, reason, now)
            policy.held = False
        else:
            store.add_promotion(connection, policy.name, Promotion(number, "refused", reason, now))
        if (policy.objective, policy.filter) == (before.objective, before.filter):
            policy.trained_signals = max(policy.trained_signals, head.signals)
            if promoted:
                online.publish(connection, policy, head.position, published)
                online.save_checkpoint(connection, policy, head.position, saved)
        store.save_policy(connection, policy)
        return {"version": number, "promoted": promoted, "reason": reason, "report": trained.report}

    return publish


def _within_job(step: Progress) -> Progress:
    return stage(step.stage, _READ, _TRAINED)(step.fraction)


def _unseen(
    database: Database, held_out: Sequence[HeldOut], live_to: int, window_hours: float
) -> list[HeldOut]:
    """The dialogues that the live version was not trained on either, and whose outcomes are in."""
    unseen = []
    for dialogues, scorer in held_out:
        mature = past_window(dialogues, window_hours, time.time())[-_MOST_CHECKED:]
        with database.read() as connection:
            fresh = begun_after(connection, [each.id for each in mature], live_to)
        unseen.append(HeldOut([each for each in mature if each.id in fresh], scorer))
    return unseen


def _verdict(
    policy: Policy, request: TrainingRequest, checked: Verdict, automatic: bool
) -> tuple[bool, str]:
    mode = request.promote or policy.promote
    if mode == "never":
        return False, 'promote is "never"'
    if policy.held and (automatic or request.promote != "always"):
        return False, "a rollback holds automatic promotion until a person promotes"
    if mode == "always":
        return True, 'promote is "always"'
    return checked
