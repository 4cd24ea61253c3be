"""Conversations are stored as they grow. A call's tool uses become its first events."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_PLAIN = ("id", "run", "path", "round", "key", "started", "ended", "attempt", "parent")
_calls = sa.table("calls", *map(sa.column, _PLAIN), sa.column("tools", sa.JSON))


def upgrade() -> None:
    op.create_table(
        "texts",
        sa.Column("run", _Text, primary_key=True),
        sa.Column("digest", _Text, primary_key=True),
        sa.Column("text", sa.JSON, nullable=False),
    )
    events = op.create_table(
        "call_events",
        sa.Column("run", _Text, primary_key=True),
        sa.Column("attempt", _Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("path", _Text, nullable=False),
        sa.Column("kind", _Text, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("data", sa.JSON, nullable=False),
    )
    op.create_index("ix_call_events_run_path", "call_events", ["run", "path"])
    op.add_column("calls", sa.Column("attempt", _Text))
    op.add_column("calls", sa.Column("parent", _Text))
    db = op.get_bind()
    latest: dict[object, str] = {}  # each call's last attempt so far
    for id in db.scalars(sa.select(_calls.c.id).order_by(_calls.c.id)).all():
        this, attempt = _calls.c.id == id, secrets.token_hex(8)
        call = db.execute(sa.select(_calls).where(this)).one()
        identity = call.run, call.path, call.round, call.key
        db.execute(_calls.update().where(this).values(attempt=attempt, parent=latest.get(identity)))
        latest[identity] = attempt
        own = {"run": call.run, "attempt": attempt, "path": call.path, "kind": "used"}
        for number, use in enumerate(call.tools):
            data = {"use": use, "effect": _effect(use)}
            row = {**own, "number": number, "time": call.ended or call.started, "data": data}
            db.execute(events.insert(), row)
    with op.batch_alter_table("calls") as calls:
        calls.drop_column("tools")
        calls.alter_column("attempt", existing_type=_Text, nullable=False)
    op.create_index("ix_calls_attempt", "calls", ["attempt"])


def _effect(use: dict[str, str]) -> str | None:
    if use["outcome"] == "denied":
        return None
    if use["name"].startswith("mcp__"):
        return "external"
    return "files" if use["name"] in ("Edit", "Write", "Bash") else None
