from contextlib import closing

from nextact_storage import sqlite
from nextact_storage.database import Database


def test_a_long_write_ahead_log_restarts_and_its_file_is_reused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "_JOURNAL_BYTES", 1 << 17)
    journal, log = sqlite.Journal(tmp_path / "nextact.db"), tmp_path / "nextact.db-wal"
    restarts, checkpoint = [], sqlite.checkpoint
    with closing(Database.in_folder(tmp_path)) as database:
        database.migrate()
        database.scrub()
        monkeypatch.setattr(
            sqlite, "checkpoint", lambda *a, **k: restarts.append(checkpoint(*a, **k)) or True
        )
        sizes = []
        with database.read() as connection:
            journal.tend(connection, 0)  # The log is empty.
            for number in range(1, 201):
                connection.exec_driver_sql(f"UPDATE head SET turns = {number}")
                journal.tend(connection, number)
                sizes.append(log.stat().st_size)
    # Each commit is one frame, and 64 of them pass the limit.
    assert restarts == [True] * 3
    assert sizes == sorted(sizes)
    assert sizes[-1] == sizes[63] > sizes[62]
