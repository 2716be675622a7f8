"""Reads the log for a job."""

from collections.abc import Generator, Sequence
from datetime import UTC

from nextact_models.dialogue.history import Dialogue
from nextact_service.jobs import JobRequest
from nextact_storage.database import Database
from nextact_storage.log.head import read_head
from nextact_storage.log.reading import newest_dialogues


def read_log(
    database: Database, upto: int, request: JobRequest
) -> Generator[float, None, list[Dialogue]]:
    """The newest dialogues as they stood at a position, oldest first. Yields the fraction done."""
    since, max_turns = request.since, request.max_turns
    start = since.replace(tzinfo=since.tzinfo or UTC).timestamp() if since else None
    with database.read() as connection:
        expected = max(min(read_head(connection).turns, max_turns), 1)
    dialogues: list[Dialogue] = []
    turns = 0
    for dialogue in newest_dialogues(database, upto, max_turns, start):
        if len(dialogues) % 500 == 0:
            yield min(turns / expected, 1.0)
        dialogues.append(dialogue)
        turns += len(dialogue.turns)
    return dialogues[::-1]


def past_window(dialogues: Sequence[Dialogue], hours: float, now: float) -> Sequence[Dialogue]:
    """Those that began longer ago than the outcome window."""
    if not hours:
        return dialogues
    return [each for each in dialogues if (each.turns[0].time or 0) <= now - 3600 * hours]
