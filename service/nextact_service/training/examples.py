"""Puts users' words into a report when it is read. Stored reports hold turn ids alone."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from nextact_storage.database import Database
from nextact_storage.log.reading import dialogues_of, read_ledgers

_LENGTH = 200


def with_examples(database: Database, report: dict[str, Any]) -> dict[str, Any]:
    """Beside each `example_turns`, the `examples` that led to those turns, unless erased."""
    report = deepcopy(report)
    holders = list(_holders(report))
    wanted = {decision_id for holder in holders for decision_id in holder["example_turns"]}
    with database.read() as connection:
        ledgers = read_ledgers(connection, set(dialogues_of(connection, wanted).values()))
    said = {
        turn.decision_id: message.content[:_LENGTH]
        for ledger in ledgers.values()
        for turn in ledger.turns
        if turn.decision_id in wanted
        for message in turn.situation.messages
        if message.role == "user"
    }
    for holder in holders:
        holder["examples"] = [said[each] for each in holder["example_turns"] if each in said]
    return report


def _holders(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        if "example_turns" in value:
            yield value
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _holders(each)
