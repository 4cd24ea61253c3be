"""Reading what a run has seen of the web, each part once: every item of a fan-out may ask."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import func, select

from tallyrun.store.database import Store, batches, retried
from tallyrun.store.tables import calls, sightings


class Reader:
    """Each method gives what has been stored since it was last called."""

    def __init__(self, store: Store, run: str) -> None:
        self._store, self._run = store, run
        self._keys: set[str] = set()
        self._calls: set[tuple[int, float]] = set()  # SQLite gives a deleted row's id out again

    @retried
    def fetched(self) -> list[tuple[str, str]]:
        """URLs with their text. One met in a feed and as a page comes with each."""
        ours = sightings.c.run == self._run
        with self._store.transaction() as db:
            if db.scalar(select(func.count()).where(ours)) == len(self._keys):
                return []
            new = sorted(set(db.scalars(select(sightings.c.key).where(ours))) - self._keys)
            query = select(*sightings.c["url", "text"]).where(ours).order_by(sightings.c.key)
            parts = (query.where(sightings.c.key.in_(keys)) for keys in batches(new))
            found = [(url, text) for part in parts for url, text in db.execute(part)]
        self._keys.update(new)
        return found

    @retried
    def tool_uses(self) -> list[Mapping[str, Any]]:
        """The tool calls of agent calls that have ended."""
        ended = select(calls.c.id, calls.c.started).where(
            calls.c.run == self._run, calls.c.ended.is_not(None)
        )
        with self._store.transaction() as db:
            new = sorted(set(map(tuple, db.execute(ended).all())) - self._calls)
            query = select(calls.c.tools).order_by(calls.c.id)
            parts = (query.where(calls.c.id.in_(ids)) for ids in batches([id for id, _ in new]))
            found = [use for part in parts for uses in db.scalars(part) for use in uses]
        self._calls.update(new)
        return found
