"""The results of recent web searches."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "searches",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("run", sa.Text, nullable=False),
        sa.Column("made", sa.Double, nullable=False, index=True),
        sa.Column("result", sa.JSON, nullable=False),
        sa.Column("urls", sa.JSON, nullable=False),
    )
