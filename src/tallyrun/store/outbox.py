"""Which deliveries a run has made, and which it began."""

from sqlalchemy import select

from tallyrun.store.database import Store, upsert
from tallyrun.store.tables import outbox


class Delivery:
    """One content to one target, in one run."""

    def __init__(self, store: Store, run: str, key: str) -> None:
        self._store = store
        self._row = {"run": run, "key": key, "sent": False}
        self._this = (outbox.c.run == run) & (outbox.c.key == key)

    def begin(self) -> bool:
        """False if an earlier attempt began and may have succeeded."""
        with self._store.transaction() as db:
            fresh = upsert(db, outbox).on_conflict_do_nothing().returning(outbox.c.key)
            return db.scalar(fresh, self._row) is not None

    def was_sent(self) -> bool:
        with self._store.transaction() as db:
            return bool(db.scalar(select(outbox.c.sent).where(self._this)))

    def sent(self) -> None:
        with self._store.transaction() as db:
            db.execute(outbox.update().where(self._this), {"sent": True})

    def failed(self) -> None:
        with self._store.transaction() as db:
            db.execute(outbox.delete().where(self._this))
