"""A call keeps how long it waited for others, which is not working time."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("calls", sa.Column("waited", sa.Double, nullable=False, server_default="0"))
