"""Each day's spend is kept by run, step and model."""

from collections import defaultdict

import sqlalchemy as sa
from alembic import op

from tallyrun.store.records import Spend, step_name

revision = "0009"
down_revision = "0008"

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_REAL_CHARGES = """
SELECT day, run, pipeline, path, model, usd, assumed, input_tokens, output_tokens, searches
FROM charges JOIN runs ON runs.id = run WHERE day NOT LIKE 'pretend%' ORDER BY charges.id
"""


def upgrade() -> None:
    table = op.create_table(
        "daily_spend",
        sa.Column("kind", _TEXT, primary_key=True),
        sa.Column("day", _TEXT, primary_key=True),
        sa.Column("name", _TEXT, primary_key=True),
        sa.Column("latest_run", _TEXT, nullable=False),
        sa.Column("usd", sa.Double, nullable=False),
        sa.Column("assumed_usd", sa.Double, nullable=False),
        sa.Column("input_tokens", sa.BigInteger, nullable=False),
        sa.Column("output_tokens", sa.BigInteger, nullable=False),
        sa.Column("searches", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    sums: dict[tuple[str, str, str], Spend] = defaultdict(Spend)
    latest = {}
    charges = op.get_bind().execute(sa.text(_REAL_CHARGES))
    for day, run, pipeline, path, model, usd, assumed, *counts in charges:
        spend = Spend(usd, usd if assumed else 0, *counts)
        names = {"run": run, "step": step_name(pipeline, path), "model": model, "day": day}
        for kind, name in names.items():
            sums[kind, day, name] += spend
            latest[kind, day, name] = run
    rows = [
        {"kind": kind, "day": day, "name": name, "latest_run": run, **vars(sums[kind, day, name])}
        for (kind, day, name), run in latest.items()
    ]
    op.bulk_insert(table, rows)
