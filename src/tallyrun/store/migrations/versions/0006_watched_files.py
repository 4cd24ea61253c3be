"""A schedule may watch for files."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("schedules", sa.Column("watch", sa.JSON(none_as_null=True)))
    op.add_column("turns", sa.Column("file", sa.JSON(none_as_null=True)))
    op.create_table(
        "watched",
        sa.Column("schedule", _TEXT, primary_key=True),
        sa.Column("key", _TEXT, primary_key=True),
        sa.Column("stamp", _TEXT, nullable=False),
        sa.Column("content", _TEXT),
    )
