"""Findings gain vectors and can be forgotten, and readers can steer a swarm."""

import sqlalchemy as sa
from alembic import op

from tallyrun.store import word_index

revision = "0005"
down_revision = "0004"

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_findings = sa.table(
    "findings", *map(sa.column, ("id", "topic", "trial")), sa.column("text", sa.JSON)
)


def upgrade() -> None:
    for column in (
        sa.Column("forgotten", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("wordings", sa.JSON, nullable=False, server_default="[]"),
        sa.Column("model", _TEXT, nullable=False, server_default=""),
        sa.Column("signs", sa.LargeBinary),
        sa.Column("vector", sa.LargeBinary),
    ):
        op.add_column("findings", column)
    op.create_index(
        "ix_findings_signs", "findings", ["model", "trial", "forgotten", "topic", "signs", "id"]
    )
    op.create_table(
        "steering",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("project", _TEXT, nullable=False),
        sa.Column("swarm", _TEXT, nullable=False),
        sa.Column("closed", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("text", sa.JSON, nullable=False),
    )
    _index_again(op.get_bind())


def _index_again(db: sa.Connection) -> None:
    """The terms now leave out accents, and include the topic's words."""
    op.execute("DELETE FROM postings")
    op.execute("DELETE FROM term_counts")
    batch, last = sa.select(_findings).order_by(_findings.c.id).limit(2000), 0
    while rows := db.execute(batch.where(_findings.c.id > last)).all():
        word_index.add(
            db, {it.id: word_index.entries([it.text], it.topic, it.trial) for it in rows}
        )
        last = rows[-1].id
