"""The schema. Times are seconds since the epoch, and JSON is kept as text."""

import msgspec
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()

# SQLite stores a table in the order of its key only if the key is spelt INTEGER.
Position = BigInteger().with_variant(Integer, "sqlite")

head = Table(
    "head",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("position", BigInteger, nullable=False),
    Column("turns", BigInteger, nullable=False),
    Column("signals", BigInteger, nullable=False),
    Column("outcomes", BigInteger, nullable=False),
    Column("feedback", BigInteger, nullable=False),
    Column("feedback_delay", Double, nullable=False),
    Column("selects", BigInteger, nullable=False),
    Column("shadowed", BigInteger, nullable=False),
    Column("agreed", BigInteger, nullable=False),
    Column("pending", BigInteger, nullable=False),
    Column("erasures", BigInteger, nullable=False),
    Column("written_at", Double, nullable=False),
    Column("imported_at", Double, nullable=False),
    Column("revision", BigInteger, nullable=False),
)
"""One row. Every write transaction locks it first, so positions are in commit order."""

events = Table(
    "events",
    metadata,
    Column("position", Position, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("dialogue_id", Text, nullable=False),
    Column("began", BigInteger),
    Column("decision_id", Text),
    Column("user_id", Text),
    Column("key", Text),
    Column("time", Double, nullable=False),
    Column("body", Text, nullable=False),
    Index("events_by_dialogue", "began", "position"),
    Index(
        "events_by_key",
        "key",
        unique=True,
        sqlite_where=text("key IS NOT NULL"),
        postgresql_where=text("key IS NOT NULL"),
    ),
    Index(
        "events_by_user",
        "user_id",
        "position",
        sqlite_where=text("user_id IS NOT NULL"),
        postgresql_where=text("user_id IS NOT NULL"),
    ),
)
"""The log. `key` is what makes a retry count once: a decision's id, or a feedback's.

`began` is the `position` of its row in `dialogues`. An index of it grows at its end, where one of
callers' ids would change a different page for each turn. An erasure has none.
"""

dialogues = Table(
    "dialogues",
    metadata,
    Column("position", Position, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False),
    Column("turns", Integer, nullable=False),
    Column("last_decision_id", Text),
    Column("last_time", Double, nullable=False),
    Column("idle_since", Double),
    Column("seen", LargeBinary, nullable=False),
    Index("dialogues_by_id", "id", unique=True),
    Index(
        "dialogues_open",
        "idle_since",
        sqlite_where=text("idle_since IS NOT NULL"),
        postgresql_where=text("idle_since IS NOT NULL"),
    ),
)
"""What the next write needs to know of each dialogue. `position` is that of its first event."""

pending = Table(
    "pending",
    metadata,
    Column("id", Position, primary_key=True),
    Column("awaits", Text, nullable=False),
    Column("key", Text),
    Column("dialogue_id", Text),
    Column("time", Double, nullable=False),
    Column("body", Text, nullable=False),
    Index("pending_by_awaits", "awaits"),
)
"""Feedback that came before its decision. It moves to the log when the decision does."""

erased = Table(
    "erased",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("time", Double, nullable=False),
)
"""Digests of erased ids, so that a queued write or late feedback brings nothing back."""

policies = Table(
    "policies",
    metadata,
    Column("name", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("policy", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("request", Text, nullable=False),
    Column("report", Text, nullable=False),
    Column("manifest", Text, nullable=False),
    Column("weights", LargeBinary, nullable=False),
)

promotions = Table(
    "promotions",
    metadata,
    Column("id", Position, primary_key=True),
    Column("policy", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("action", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("time", Double, nullable=False),
)

online = Table(
    "online",
    metadata,
    Column("policy", Text, primary_key=True),
    Column("generation", Integer, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("published", LargeBinary),
)
"""What the online learner serves now, and how far it has read."""

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("policy", Text, primary_key=True),
    Column("generation", Integer, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("state", LargeBinary, nullable=False),
)
"""The online learner's whole state, with the position that it belongs to."""

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("request", Text, nullable=False),
    Column("automatic", Boolean, nullable=False),
    Column("status", Text, nullable=False),
    Column("stage", Text),
    Column("progress", Double, nullable=False),
    Column("result", Text),
    Column("error", Text),
    Column("owner", Text),
    Column("lease_until", Double),
    Column("attempts", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("finished_at", Double),
    Index("jobs_by_status", "status", "created_at"),
)

processes = Table(
    "processes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("leader", Boolean, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("health", Text, nullable=False),
)
"""Who is running. The one worker that leads runs the online learners."""

experiments = Table(
    "experiments",
    metadata,
    Column("name", Text, primary_key=True),
    Column("number", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
    Column("tally", Text, nullable=False),
    Column("history", Text, nullable=False),
)
"""`tally` holds the running sums of `units`, so that results never reread the log."""

exposures = Table(
    "exposures",
    metadata,
    Column("dialogue", Text, primary_key=True),
    Column("experiment", Text, primary_key=True),
    Column("unit", Text, nullable=False),
    Column("began", Double, nullable=False),
    Column("counted", Boolean, nullable=False),
    Column("outcome", Text, nullable=False),
    Index("exposures_by_age", "counted", "began"),
)
"""What each dialogue adds to its unit, so that it can be taken back. Ids here are digests."""

units = Table(
    "units",
    metadata,
    Column("unit", Text, primary_key=True),
    Column("experiment", Text, primary_key=True),
    Column("arm", Text, nullable=False),
    Column("phase", BigInteger, nullable=False),
    Column("outcome", Text, nullable=False),
)
"""The users or dialogues that were dealt an arm."""

tallied = Table(
    "tallied",
    metadata,
    Column("position", BigInteger, nullable=False),
    Column("steps", BigInteger, primary_key=True, autoincrement=False),
)
"""One row, from the first experiment on: how far into the log the tallies reach."""


def json_text(value: object) -> str:
    return msgspec.json.encode(value).decode()
