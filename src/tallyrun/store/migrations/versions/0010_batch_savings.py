"""What each batched request saved, by the prefix that it shares with others."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("batch_requests", sa.Column("prefix", sa.Text))
    for name, kind in (("prefix_tokens", sa.Integer()), ("saved", sa.Double())):
        op.add_column("batch_requests", sa.Column(name, kind, nullable=False, server_default="0"))
