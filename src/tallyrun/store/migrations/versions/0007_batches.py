"""Requests may wait in a provider's batch."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    batch = sa.Column("batch", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("schedules", batch)
    op.add_column("schedules", sa.Column("by", _TEXT))
    op.create_table(
        "batches",
        sa.Column("id", _TEXT, primary_key=True),
        sa.Column("run", _TEXT, nullable=False),
        sa.Column("runtime", _TEXT, nullable=False),
        sa.Column("model", _TEXT, nullable=False),
        sa.Column("group", _TEXT, nullable=False),
        sa.Column("submitted", sa.Double, nullable=False),
        sa.Column("missed", sa.Double),
        sa.Column("cancelled", sa.Double),
        sa.Column("held", sa.Double, nullable=False),
        sa.Column("holds", sa.JSON, nullable=False),
        sa.Column("handle", sa.JSON(none_as_null=True)),
    )
    op.create_table(
        "batch_requests",
        sa.Column("id", _TEXT, primary_key=True),
        sa.Column("run", _TEXT, nullable=False, index=True),
        sa.Column("batch", _TEXT, nullable=False),
        sa.Column("call", sa.Integer, nullable=False),
        sa.Column("path", _TEXT, nullable=False),
        sa.Column("round", sa.Integer, nullable=False),
        sa.Column("key", _TEXT, nullable=False),
        sa.Column("held", sa.Double, nullable=False),
        sa.Column("output_limit", sa.Integer, nullable=False),
        sa.Column("turns", sa.Integer, nullable=False),
        sa.Column("state", _TEXT, nullable=False),
        sa.Column("accounts", sa.JSON, nullable=False),
        sa.Column("reply", sa.JSON, nullable=False),
    )
