"""Loads stored versions, and starts online learners on them."""

from sqlalchemy import Connection

from nextact_models.online.learner import Learner
from nextact_models.policy.builtin import load_starter
from nextact_models.policy.scorer import CorruptWeights, Scorer
from nextact_storage.database import Database
from nextact_storage.log.reading import newest_dialogues
from nextact_storage.policies import DEFAULT, STARTER, Policy, read_files, read_policies

_REPLAYED_TURNS = 3_000


def load_version(connection: Connection, name: str, number: int) -> Scorer:
    if number == STARTER:
        policies = read_policies(connection)
        return load_starter(policies.get(name, policies[DEFAULT]).encoder)
    try:
        return Scorer.from_files(*read_files(connection, name, number))
    except ValueError as error:
        raise CorruptWeights(f"the manifest cannot be read: {error}") from error


def load_live(connection: Connection, policy: Policy) -> tuple[int, Scorer, list[str]]:
    """The live version or, if that is corrupt, the last good one, with what was wrong."""
    problems: list[str] = []
    for number in (policy.live, *reversed(policy.earlier)):
        try:
            return number, load_version(connection, policy.name, number), problems
        except CorruptWeights as error:
            problems.append(f"{policy.name}@{number} is corrupt, so is not served: {error}")
    return STARTER, load_starter(policy.encoder), problems


def start_learner(database: Database, policy: Policy, scorer: Scorer, trained_to: int) -> Learner:
    """A learner that is as sure as the log which the version was trained on makes it."""
    learner = Learner(scorer, policy.objective, policy.filter)
    learner.replay(list(newest_dialogues(database, trained_to, _REPLAYED_TURNS))[::-1], trained_to)
    return learner
