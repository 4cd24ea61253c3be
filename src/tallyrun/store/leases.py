"""Who owns a run, a slot or held money, and what becomes of them when the owner dies."""

import fcntl
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from sqlalchemy import ColumnElement, Connection, Double, bindparam, case, literal_column, select

from tallyrun.store import books
from tallyrun.store.database import BRIEFLY, Disconnected, Store, StoreError, Unreachable, retried
from tallyrun.store.prepared import Prepared
from tallyrun.store.tables import calls, leases, runs

SECONDS = 20

# In whole seconds, so that most renewals change nothing, and SQLite writes no page for them.
_SQLITE_CLOCK = literal_column("CAST(strftime('%s', 'now') AS REAL)", Double)
_POSTGRES_CLOCK = literal_column("date_part('epoch', clock_timestamp())", Double)


class LeaseLost(StoreError):
    """Another process took this one for dead."""


class Lease:
    """Alive while it is renewed. On this machine a file lock also shows its death at once."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.id = secrets.token_hex(8)
        self._expiry = clock(store) + SECONDS
        self._renew = Prepared(
            leases.update()
            .where(leases.c.id == bindparam("lease"))
            .values(expires=self._expiry)
            .returning(leases.c.expires, *([BRIEFLY] if store.postgres else []))
        )
        self._cut_off: Unreachable | None = None
        self._writing = threading.RLock()
        self._over = threading.Event()
        self.renewed = time.monotonic()

    def __enter__(self) -> Self:
        reap(self.store)
        self._lock = _lock_file(self.store, self.id).open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        with self.store.transaction() as db:
            db.execute(leases.insert().values(id=self.id, expires=self._expiry))
        if self.store.postgres:  # where workers are quick to take a busy process for dead
            threading.Thread(target=self._keep, daemon=True).start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._over.set()
        # Where the store has failed, the unlocked file tells the next process to do this.
        with self._lock, suppress(StoreError):
            if not isinstance(error, StoreError):
                _end(self.store, self.id)

    @contextmanager
    def transaction(self, *, synced: bool = True) -> Iterator[Connection]:
        """Every write goes through here: it renews the lease, and is refused if that is lost.

        Disconnected means that nothing was written, so that it is safe to try again.
        """
        with self._writing:
            if self._cut_off:  # agents that are being stopped must not each wait for the server
                raise self._cut_off.with_traceback(None)
            yield from self._transaction(synced)
            self.renewed = time.monotonic()

    def _transaction(self, synced: bool) -> Iterator[Connection]:
        committing = None
        try:
            with self.store.transaction(synced=synced) as db:
                if not (renewed := self._renew(db, lease=self.id)):
                    raise LeaseLost(
                        f"This process was silent for over {SECONDS} seconds and lost its hold on "
                        "the run. Finished work is kept: see `tallyrun runs`, and resume the run."
                    )
                yield db
                committing = renewed[0][0]
        except Disconnected:
            if committing is None or committing != self._expires():
                raise
        except Unreachable as error:
            self._cut_off = error
            raise

    @retried
    def renew(self) -> None:
        with self.transaction(synced=False):
            pass

    def _keep(self) -> None:
        with suppress(StoreError):  # the owner's next write meets that too
            while not self._over.wait(SECONDS / 4):
                self.renew()

    @retried
    def _expires(self) -> float | None:
        """Each transaction writes another, so this tells whether an unanswered commit was made."""
        with self.store.transaction() as db:
            mine = select(leases.c.expires, BRIEFLY).where(leases.c.id == self.id)
            expires: float | None = db.scalar(mine.with_for_update())
        return expires


def clock(store: Store) -> ColumnElement[float]:
    """The database's time, so that no machine's own clock can end another's lease."""
    return _POSTGRES_CLOCK if store.postgres else _SQLITE_CLOCK


@retried
def reap(store: Store) -> None:
    """End the leases of dead processes."""
    expired = leases.c.expires < clock(store)
    with store.transaction() as db:
        found = db.execute(select(leases.c.id, expired)).all()
    for lease, overdue in found:
        if _unlocked(_lock_file(store, lease)):
            _end(store, lease)
        elif overdue:
            _end(store, lease, expired)  # unless it has been renewed since


def _end(store: Store, lease: str, *only_if: ColumnElement[bool]) -> None:
    with store.transaction() as db:
        gone = leases.delete().where(leases.c.id == lease, *only_if)
        ended = db.scalar(gone.returning(leases.c.expires, *([BRIEFLY] if store.postgres else [])))
        if ended is not None:
            books.write_off(db, lease)
            unfinished = calls.update().where(calls.c.lease == lease, calls.c.outcome == "running")
            db.execute(unfinished, {"outcome": "interrupted"})
            _orphan_runs(db, lease, min(ended, time.time()))
    if ended is not None or not only_if:
        _lock_file(store, lease).unlink(missing_ok=True)


def _orphan_runs(db: Connection, lease: str, moment: float) -> None:
    owned = runs.update().where(runs.c.lease == lease).values(lease=None)
    db.execute(owned.where(runs.c.outcome != "running"))  # it was only being pruned
    db.execute(owned.where(runs.c.cluster, ~runs.c.stop), {"notes": ["It waits for a worker."]})
    # Unlike a run that a person stopped, one that died is due again from that moment.
    db.execute(
        owned.values(resume_at=case((runs.c.stop, None), else_=moment)),
        {
            "outcome": "paused",
            "reason": "interrupted",
            "ended": time.time(),
            "notes": ["The process that ran this died. Finished work is kept."],
        },
    )


def _lock_file(store: Store, lease: str) -> Path:
    return store.home / "leases" / lease


def _unlocked(file: Path) -> bool:
    try:
        with file.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (FileNotFoundError, BlockingIOError):
        return False
    return True
