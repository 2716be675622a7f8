"""Moves the policies to the encoder that the settings name."""

from nextact_service.errors import Problem
from nextact_service.training.schedule import retrain
from nextact_storage.database import Database
from nextact_storage.policies import STARTER, read_policies, save_policy


def adopt_encoder(database: Database, encoder: str | None, now: float) -> None:
    """A trained version keeps serving with its own encoder until its successor goes live."""
    with database.read() as connection:
        if all(policy.encoder == encoder for policy in read_policies(connection).values()):
            return
    _check(encoder)
    with database.write() as connection:
        for policy in read_policies(connection).values():
            if policy.encoder == encoder:
                continue
            policy.encoder = encoder
            # The starter changes with the encoder, so what was learned on top of it is relearned.
            policy.generation += policy.live == STARTER
            save_policy(connection, policy)
            if policy.live != STARTER:
                retrain(connection, policy, now)


def _check(encoder: str | None) -> None:
    """A mistyped name must not reach the processes that are serving."""
    from nextact_models.policy.builtin import load_starter

    try:
        load_starter(encoder)
    except Exception as error:
        raise Problem(f"NEXTACT_ENCODER: {error}") from error
