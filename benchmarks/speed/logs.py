"""Logs of any length: the help desk, played at random."""

import json
import time
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from nextact_service.demo.help_desk import HelpDesk
from nextact_service.demo.played import document
from nextact_service.demo.world import at_random, play
from nextact_service.logs.importing import Found, ImportReport, check
from nextact_storage.database import Database
from nextact_storage.log.events import Entry
from nextact_storage.log.loading import Loader


def write_log(path: Path, turns: int, seed: int) -> Path:
    world = HelpDesk(seed)
    with path.open("w", encoding="utf-8") as file:
        while turns > 0:
            dialogue, _ = play(world, at_random)
            name = f"{seed}-{dialogue.id}"
            print(json.dumps(document(dialogue, name) | {"user_id": name}), file=file)
            turns -= len(dialogue.turns)
    return path


def fill(folder: Path, log: Path, copies: int) -> None:
    """Stores copies of a log under new ids, several times as fast as importing each would."""
    found = (Found(0, json.loads(line)) for line in log.read_bytes().splitlines())
    dialogues = [each.entries for each in check(found, ImportReport())]
    with closing(Database.in_folder(folder)) as database:
        database.migrate()
        for copy in range(copies):
            with database.write() as connection:
                loader = Loader(connection, [])
                for entries in dialogues:
                    loader.add([_renamed(entry, f"{copy}-") for entry in entries])
                loader.flush(time.time())


def _renamed(entry: Entry, prefix: str) -> Entry:
    ids = {name: getattr(entry, name) for name in ("dialogue_id", "decision_id", "user_id")}
    return replace(entry, **{name: prefix + each for name, each in ids.items() if each})
