"""The items that `mark_seen` has recorded, by topic."""

from collections.abc import Sequence

from sqlalchemy import select

from tallyrun.store.database import Store, batches, upsert
from tallyrun.store.tables import handled


def add(store: Store, run: str, keys: Sequence[str]) -> None:
    if rows := [{"key": key, "origin": run} for key in sorted(keys)]:
        with store.transaction() as db:
            db.execute(upsert(db, handled).on_conflict_do_nothing(), rows)


def by_others(store: Store, run: str, keys: Sequence[str]) -> set[str]:
    """Those of the keys that another run was the first to add."""
    query = select(handled.c.key).where(handled.c.origin != run)
    with store.transaction() as db:
        return {
            key
            for batch in batches(keys)
            for key in db.scalars(query.where(handled.c.key.in_(batch)))
        }
