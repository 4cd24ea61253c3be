"""The tables. Changing one takes a migration in migrations/versions, and a new REVISION."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    TypeDecorator,
    false,
)
from sqlalchemy import Text as AnyText

from tallyrun import notes

REVISION = "0012"

metadata = MetaData()

# Sorted by code point, as in SQLite, whatever the language of a Postgres database.
Text = AnyText().with_variant(AnyText(collation="C"), "postgresql")

# Text from people and agents is kept as JSON, which can hold a NUL or half a surrogate pair in
# any database. Large columns come last, so that SQLite can list rows without reading them.


class Notes(TypeDecorator[Any]):
    impl, cache_ok = JSON, True

    def process_bind_param(self, value: Any, dialect: object) -> Any:
        return [note.as_json() for note in value]

    def process_result_value(self, value: Any, dialect: object) -> Any:
        return [notes.from_json(data) for data in value or ()]


def _id() -> Column[Any]:
    return Column("id", Integer, primary_key=True)


leases = Table(
    "leases",
    metadata,
    Column("id", Text, primary_key=True),
    Column("expires", Double, nullable=False),
    Column("machine", Text),  # of a worker that is taking work
    Column("version", Text),  # of a worker
)

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("pipeline", Text, nullable=False),
    Column("started", Double, nullable=False, index=True),
    Column("ended", Double),
    Column("lease", Text, index=True),
    Column("outcome", Text, nullable=False),
    Column("reason", Text),
    Column("resume_at", Double),
    Column("stop", Boolean, nullable=False),  # somebody has cancelled it
    Column("cap_usd", Double, nullable=False),
    Column("runtime", Text, nullable=False),
    Column("payer", Text),
    Column("machine", Text),  # that has the workspace, if the store is shared
    Column("cluster", Boolean, nullable=False),  # it runs on the cluster
    Column("date", Text, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("folder", Text, nullable=False),
    Column("options", JSON, nullable=False),
    Column("notes", Notes, nullable=False),
    Column("inputs", JSON, nullable=False),
    Column("result", JSON),
    Column("definition", JSON, nullable=False),
    Index("ix_runs_cluster", "cluster", "outcome"),
)

steps = Table(
    "steps",
    metadata,
    Column("run", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("key", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("final", Boolean, nullable=False),
    Column("started", Double, nullable=False),
    Column("ended", Double),
    Column("error", JSON),
    Column("notes", Notes, nullable=False),
    Column("details", JSON, nullable=False),
    Column("value", JSON),
)

calls = Table(
    "calls",
    metadata,
    _id(),
    Column("run", Text, nullable=False),
    Column("lease", Text, index=True),  # of the process that made it
    Column("path", Text, nullable=False),
    Column("round", Integer, nullable=False),
    Column("key", Text, nullable=False),
    Column("attempt", Text, nullable=False, index=True),  # unlike `id`, a copy keeps it
    Column("parent", Text),  # the attempt that it goes on from
    Column("agent", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("why", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("started", Double, nullable=False),
    Column("ended", Double),
    Column("waited", Double, nullable=False, server_default="0"),
    Column("output_limit", Integer),
    Column("commit_id", Text),
    Column("error", JSON),
    Column("answer", JSON),
    Column("system", JSON, nullable=False),
    Column("prompt", JSON, nullable=False),
    Index("ix_calls_run_path", "run", "path"),
)

# What happened in each attempt, written as it happens. Rows are only ever added.
call_events = Table(
    "call_events",
    metadata,
    Column("run", Text, primary_key=True),
    Column("attempt", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("path", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("data", JSON, nullable=False),
    Index("ix_call_events_run_path", "run", "path"),
)

# The chunks of the long texts in calls and their events. See texts.py.
texts = Table(
    "texts",
    metadata,
    Column("run", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("text", JSON, nullable=False),
)

# What people decided. Rows are only ever added, and the first for a question counts.
decisions = Table(
    "decisions",
    metadata,
    Column("run", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("key", Text, primary_key=True),  # the question's
    Column("approved", Boolean, nullable=False),
    Column("time", Double, nullable=False),
    Column("comment", JSON, nullable=False),
    Column("text", JSON, nullable=False),
)

# The queue for agent slots, in order of id. A row also carries its call's reservation.
tickets = Table(
    "tickets",
    metadata,
    _id(),
    Column("lease", Text, nullable=False),
    Column("held", Double, nullable=False),
    Column("waiting", Boolean, nullable=False),
    Column("call", Integer),
    Column("accounts", JSON, nullable=False),
)

# Batches that a provider is working on. A row also carries its requests' reservations.
batches = Table(
    "batches",
    metadata,
    Column("id", Text, primary_key=True),
    Column("run", Text, nullable=False),
    Column("runtime", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("group", Text, nullable=False),
    Column("submitted", Double, nullable=False),
    Column("missed", Double),
    Column("cancelled", Double),
    Column("held", Double, nullable=False),
    Column("holds", JSON, nullable=False),
    Column("handle", JSON(none_as_null=True)),
)

batch_requests = Table(
    "batch_requests",
    metadata,
    Column("id", Text, primary_key=True),
    Column("run", Text, nullable=False, index=True),
    Column("batch", Text, nullable=False),
    Column("call", Integer, nullable=False),
    Column("path", Text, nullable=False),
    Column("round", Integer, nullable=False),
    Column("key", Text, nullable=False),
    Column("held", Double, nullable=False),
    Column("output_limit", Integer, nullable=False),
    Column("turns", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("accounts", JSON, nullable=False),
    Column("reply", JSON, nullable=False),
    Column("prefix", Text),
    Column("prefix_tokens", Integer, nullable=False, server_default="0"),
    Column("saved", Double, nullable=False, server_default="0"),
)

charges = Table(
    "charges",
    metadata,
    _id(),
    Column("run", Text, nullable=False, index=True),
    Column("call", Integer, nullable=False),
    Column("path", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("day", Text, nullable=False, index=True),
    Column("usd", Double, nullable=False),
    Column("assumed", Boolean, nullable=False),
    Column("input_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
    Column("searches", Integer, nullable=False),
)

# The sum of a day's real charges for each run, step and model, and for the day itself.
daily_spend = Table(
    "daily_spend",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("day", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("latest_run", Text, nullable=False),  # the last one that added to it
    Column("usd", Double, nullable=False),
    Column("assumed_usd", Double, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    Column("searches", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# The sum of the charges for each thing that has a cap, so that checking one costs one look-up.
accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("spent", Double, nullable=False),
)

# What steps put in the folder of a run on the cluster, so that any machine can produce it.
files = Table(
    "files",
    metadata,
    Column("run", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("modified", Double, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

quota_pauses = Table(
    "quota_pauses",
    metadata,
    Column("payer", Text, primary_key=True),
    Column("until", Double, nullable=False),
    Column("detail", Text, nullable=False),
)

# What `fetch` returned in each run, which citations are checked against.
sightings = Table(
    "sightings",
    metadata,
    Column("run", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("url", JSON, nullable=False),
    Column("text", JSON, nullable=False),
)

# The last answer from each URL, for conditional requests.
pages = Table(
    "pages",
    metadata,
    Column("key", Text, primary_key=True),
    Column("used", Double, nullable=False, index=True),
    Column("about", JSON, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

# The results of recent web searches, with the run that made each.
searches = Table(
    "searches",
    metadata,
    Column("key", Text, primary_key=True),
    Column("run", Text, nullable=False),
    Column("made", Double, nullable=False, index=True),
    Column("result", JSON, nullable=False),
    Column("urls", JSON, nullable=False),
)

# Hosts that asked us to wait before the next request.
host_pauses = Table(
    "host_pauses",
    metadata,
    Column("host", Text, primary_key=True),
    Column("until", Double, nullable=False),
)

findings = Table(
    "findings",
    metadata,
    _id(),
    Column("topic", Text, nullable=False),
    Column("claim", Text, nullable=False),  # a digest that near-duplicates share
    Column("first", Text, nullable=False),
    Column("last", Text, nullable=False, index=True),
    Column("origin", Text, nullable=False),  # the run and step to which it was new
    Column("sources", JSON, nullable=False),
    Column("text", JSON, nullable=False),
    Column("trial", Boolean, nullable=False, server_default=false()),  # only trials see it
    Column("forgotten", Boolean, nullable=False, server_default=false()),
    Column("wordings", JSON, nullable=False, server_default="[]"),
    Column("model", Text, nullable=False, server_default=""),  # which made the next two, if any
    Column("signs", LargeBinary),
    Column("vector", LargeBinary),
    Index("ix_findings_topic_claim", "topic", "claim", "trial", unique=True),
    # It has all that a search by meaning reads of every finding.
    Index("ix_findings_signs", "model", "trial", "forgotten", "topic", "signs", "id"),
)

# What readers have asked of a swarm's next run.
steering = Table(
    "steering",
    metadata,
    _id(),
    Column("project", Text, nullable=False),
    Column("swarm", Text, nullable=False),
    Column("closed", Boolean, nullable=False, server_default=false()),  # answered or dropped
    Column("text", JSON, nullable=False),
)

# The search index, in plain tables so that every database gives the same results.
postings = Table(
    "postings",
    metadata,
    Column("term", Text, primary_key=True),
    Column("finding", Integer, primary_key=True),
    sqlite_with_rowid=False,
)

term_counts = Table(
    "term_counts",
    metadata,
    Column("term", Text, primary_key=True),
    Column("findings", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# What `mark_seen` was given. It outlives the run, so `prune` brings no old item back.
handled = Table(
    "handled",
    metadata,
    Column("key", Text, primary_key=True),  # a digest of the topic and the item's key
    Column("origin", Text, nullable=False),  # the run that marked it first
    sqlite_with_rowid=False,
)

# A row is written before a delivery starts, and removed only if that surely failed.
outbox = Table(
    "outbox",
    metadata,
    Column("run", Text, primary_key=True),
    Column("key", Text, primary_key=True),  # a digest of the target and the content
    Column("sent", Boolean, nullable=False),
)

schedules = Table(
    "schedules",
    metadata,
    Column("name", Text, primary_key=True),
    Column("pipeline", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("cron", Text, nullable=False),
    Column("zone", Text, nullable=False),
    Column("since", Double, nullable=False),  # times up to this one are handled
    Column("runtime", Text, nullable=False),
    Column("script", Text),
    Column("payer", Text),
    Column("usd", Double),
    Column("timer", Text, nullable=False),
    Column("machine", Text),  # that has the project, if the store is shared
    Column("cluster", Boolean, nullable=False),
    Column("inputs", JSON, nullable=False),
    Column("for_real", Boolean, nullable=False, server_default=false()),
    Column("watch", JSON(none_as_null=True)),  # with it, `cron` is empty
    Column("batch", Boolean, nullable=False, server_default=false()),
    Column("by", Text),
    Column("paused", Boolean, nullable=False, server_default=false()),
)

# What each watching schedule last saw of each file.
watched = Table(
    "watched",
    metadata,
    Column("schedule", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("content", Text),
)

# The occurrences that `tick` manages: each scheduled time, and other runs that it resumes.
turns = Table(
    "turns",
    metadata,
    Column("run", Text, primary_key=True),  # derived from the schedule and the time
    Column("schedule", Text, index=True),
    Column("at", Double, nullable=False),
    Column("state", Text, nullable=False),
    Column("times", Integer, nullable=False),
    Column("late", Boolean, nullable=False),
    Column("lease", Text),
    Column("deaths", Integer, nullable=False),
    Column("progress", Integer, nullable=False),
    Column("told", Text, nullable=False),
    Column("unheard", Integer, nullable=False),
    Column("problem", JSON(none_as_null=True)),
    Column("file", JSON(none_as_null=True)),
)
