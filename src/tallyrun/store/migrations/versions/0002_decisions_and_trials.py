"""Decisions get a table of their own, and trials are told apart from real runs."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_runs = sa.table("runs", sa.column("id"), sa.column("runtime"), sa.column("options", sa.JSON))
_charges = sa.table("charges", sa.column("run"), sa.column("day", sa.Text))
_steps = sa.table(
    "steps",
    *map(sa.column, ("run", "path", "key", "outcome", "ended")),
    *(sa.column(name, sa.JSON) for name in ("error", "details", "value")),
)


def upgrade() -> None:
    decisions = op.create_table(
        "decisions",
        sa.Column("run", _TEXT, primary_key=True),
        sa.Column("path", _TEXT, primary_key=True),
        sa.Column("key", _TEXT, primary_key=True),
        sa.Column("approved", sa.Boolean, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("comment", sa.JSON, nullable=False),
        sa.Column("text", sa.JSON, nullable=False),
    )
    for table, flag in (("findings", "trial"), ("schedules", "for_real")):
        op.add_column(table, sa.Column(flag, sa.Boolean, nullable=False, server_default=sa.false()))
    op.drop_index("ix_findings_topic_claim")
    op.create_index("ix_findings_topic_claim", "findings", ["topic", "claim", "trial"], unique=True)
    _copy_decisions(op.get_bind(), decisions)
    _mark_scripted_runs(op.get_bind())


def _copy_decisions(db: sa.Connection, decisions: sa.Table) -> None:
    # The JSON is read in Python, since Postgres cannot look inside any that holds a NUL.
    likely = sa.cast(_steps.c.details, sa.Text).contains('"question"')
    for step in db.execute(sa.select(_steps).where(likely)).all():
        if "question" in step.details and (decision := _decision(db, step)):
            question = {"path": step.path, "key": step.key, "text": step.details["question"]}
            row = {"run": step.run, "time": step.ended or time.time(), **question, **decision}
            db.execute(decisions.insert(), row)
            if step.outcome == "failed":  # so that a resume asks again, as it did before
                this = _steps.update().where(_steps.c.run == step.run, _steps.c.path == step.path)
                db.execute(this.values(details={**step.details, "rejections": 1}))


def _decision(db: sa.Connection, step: sa.Row[tuple[object, ...]]) -> dict[str, object] | None:
    if step.outcome == "complete":
        return {"approved": True, "comment": step.value or ""}
    if step.outcome == "failed":
        return {"approved": False, "comment": step.error or ""}
    # On a cluster, a decision may still be on its way to a worker.
    options = db.scalar(sa.select(_runs.c.options).where(_runs.c.id == step.run)) or {}
    for it in options.get("order", {}).get("decisions", ()):
        if (it["path"], it["key"]) == (step.path, step.key):
            return {"approved": it["approved"], "comment": it["comment"]}
    return None


def _mark_scripted_runs(db: sa.Connection) -> None:
    """Those that began on a script and were resumed on a model."""
    pretended = sa.select(_charges.c.run).where(_charges.c.day.startswith("pretend"))
    mixed = sa.select(_runs).where(_runs.c.runtime != "script", _runs.c.id.in_(pretended))
    for run in db.execute(mixed).all():
        this = _runs.update().where(_runs.c.id == run.id)
        db.execute(this.values(options={**run.options, "scripted": True}))
