"""Each day's real spend by run, step and model, so that a period is read without its charges."""

from typing import Literal

from sqlalchemy import BigInteger, Connection, cast, func, select

from tallyrun.store.database import Store, retried, upsert
from tallyrun.store.records import Spend, step_name
from tallyrun.store.tables import charges, daily_spend, runs

Kind = Literal["run", "step", "model", "day"]

_DOLLARS = daily_spend.c["usd", "assumed_usd"]
_COUNTS = daily_spend.c["input_tokens", "output_tokens", "searches"]


def add(db: Connection, day: str, run: str, path: str, model: str, spend: Spend) -> None:
    pipeline = db.execute(select(runs.c.pipeline).where(runs.c.id == run)).scalar_one()
    names = {"run": run, "step": step_name(pipeline, path), "model": model, "day": day}
    insert = upsert(db, daily_spend)
    sums = {it.name: it + insert.excluded[it.name] for it in (*_DOLLARS, *_COUNTS)}
    row = {"day": day, "latest_run": run, **vars(spend)}
    db.execute(
        insert.on_conflict_do_update(
            index_elements=list(daily_spend.primary_key),
            set_={**sums, "latest_run": insert.excluded.latest_run},
        ),
        [{**row, "kind": kind, "name": name} for kind, name in names.items()],
    )


@retried
def costliest(store: Store, kind: Kind, since: str, most: int | None = None) -> dict[str, Spend]:
    query = (
        select(
            daily_spend.c.name,
            *map(func.sum, _DOLLARS),
            *(cast(func.sum(it), BigInteger) for it in _COUNTS),  # Postgres would give decimals
        )
        .where(daily_spend.c.kind == kind, daily_spend.c.day >= since)
        .group_by(daily_spend.c.name)
        .order_by(func.sum(daily_spend.c.usd).desc(), daily_spend.c.name)
        .limit(most)
    )
    with store.transaction() as db:
        return {name: Spend(*sums) for name, *sums in db.execute(query)}


@retried
def count_runs(store: Store, since: str) -> int:
    query = select(func.count(daily_spend.c.name.distinct()))
    with store.transaction() as db:
        return db.scalar(query.where(daily_spend.c.kind == "run", daily_spend.c.day >= since)) or 0


@retried
def latest_run(store: Store, step: str) -> str:
    """The last run that spent on a step. It may have been pruned since."""
    query = select(daily_spend.c.latest_run).filter_by(kind="step", name=step)
    with store.transaction() as db:
        return str(db.scalar(query.order_by(daily_spend.c.day.desc()).limit(1)))


def forget_run(db: Connection, run: str) -> None:
    """Before its charges go. What it spent stays in the totals of its steps, models and days."""
    its_days = daily_spend.c.day.in_(select(charges.c.day).where(charges.c.run == run))
    db.execute(daily_spend.delete().filter_by(kind="run", name=run).where(its_days))
