"""Which process owns a run, a slot or a reservation, and the clean-up after it dies."""

import fcntl
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from sqlalchemy import ColumnElement, Connection, Double, case, literal_column, select

from tallyrun.notes import Paused
from tallyrun.store import spending
from tallyrun.store.database import (
    STALL_TIMEOUT,
    Disconnected,
    Store,
    StoreError,
    Unreachable,
    retried,
)
from tallyrun.store.tables import calls, leases, runs, schedules, turns

SECONDS = 20
ASLEEP_SECONDS = 24 * 3600  # how long another machine may sleep and still keep its own runs

_SQLITE_CLOCK = literal_column("CAST(strftime('%s', 'now') AS REAL)", Double)
_POSTGRES_CLOCK = literal_column("date_part('epoch', clock_timestamp())", Double)


class LeaseLost(StoreError):
    """The lease expired, and another process ended it."""


class Lease:
    """A process's claim on its work.

    The process holds a file lock, which the kernel frees only when it dies. Unlike a timestamp or a
    process id, that stays right through freezes, clock changes and containers. Other machines
    cannot see the lock, so they use the time of the last renewal.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.id = secrets.token_hex(8)
        self._expiry = clock(store) + SECONDS
        self._renew = (
            leases.update()
            .where(leases.c.id == self.id)
            .values(expires=self._expiry)
            .returning(leases.c.expires, *([STALL_TIMEOUT] if store.postgres else []))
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
        if self.store.postgres:  # or other machines would think that a busy process had died
            threading.Thread(target=self._keep_alive, daemon=True).start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._over.set()
        # If the store has failed, the next process sees the unlocked file and ends the lease.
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
                if (renewed := db.scalar(self._renew)) is None:
                    raise LeaseLost(
                        f"This process was silent for over {SECONDS} seconds and lost its hold on "
                        "the run. Finished work is kept: see `tallyrun runs`, and resume the run."
                    )
                yield db
                committing = renewed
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

    def _keep_alive(self) -> None:
        with suppress(StoreError):  # the owner's next write will raise it
            while not self._over.wait(SECONDS / 4):
                self.renew()

    @retried
    def _expires(self) -> float | None:
        """Each transaction sets a new expiry, which shows if an unconfirmed commit happened."""
        with self.store.transaction() as db:
            mine = select(leases.c.expires, STALL_TIMEOUT).where(leases.c.id == self.id)
            expires: float | None = db.scalar(mine.with_for_update())
        return expires


def clock(store: Store) -> ColumnElement[float]:
    """The database's time, so that no machine's own clock can end another's lease."""
    return _POSTGRES_CLOCK if store.postgres else _SQLITE_CLOCK


@retried
def reap(store: Store, *, urgent: bool = False) -> None:
    """End the leases of dead processes.

    `urgent` is for a caller that cannot go on while a silent machine keeps what it holds.
    """
    with store.transaction() as db:
        silent = leases.c.expires < clock(store)
        worker = leases.c.version.is_not(None)
        found = db.execute(select(leases.c.id, silent, worker)).all()
    for lease, overdue, is_worker in found:
        alive = _locked(_lock_file(store, lease))
        if alive is False:
            _end(store, lease)
        # An overdue worker drops its work when it wakes, so others can take that work now.
        elif overdue and (alive is None or is_worker):
            patient = not urgent and _bound_to_another_machine(store, lease)
            expired = leases.c.expires < clock(store) - (ASLEEP_SECONDS if patient else 0)
            _end(store, lease, expired)  # unless it has been renewed since


def _bound_to_another_machine(store: Store, lease: str) -> bool:
    """Whether it owns work that only another machine can do. Ending it would help nobody here."""
    of_runs = select(runs.c.machine).where(runs.c.lease == lease, ~runs.c.cluster)
    of_schedules = (
        select(schedules.c.machine)
        .join(turns, turns.c.schedule == schedules.c.name)
        .where(turns.c.lease == lease)
    )
    with store.transaction() as db:
        return any(it != store.machine for it in db.scalars(of_runs.union(of_schedules)).all())


def _end(store: Store, lease: str, *only_if: ColumnElement[bool]) -> None:
    with store.transaction() as db:
        gone = leases.delete().where(leases.c.id == lease, *only_if)
        ended = db.scalar(
            gone.returning(leases.c.expires, *([STALL_TIMEOUT] if store.postgres else []))
        )
        if ended is not None:
            spending.write_off(db, lease)
            unfinished = calls.update().where(calls.c.lease == lease, calls.c.outcome == "running")
            db.execute(unfinished, {"outcome": "interrupted"})
            _orphan_runs(db, lease, min(ended, time.time()))
    if ended is not None or not only_if:
        _lock_file(store, lease).unlink(missing_ok=True)


def _orphan_runs(db: Connection, lease: str, moment: float) -> None:
    owned = runs.update().where(runs.c.lease == lease).values(lease=None)
    db.execute(owned.where(runs.c.outcome != "running"))  # it was only being pruned
    waiting = Paused("", "It waits for a worker.")
    db.execute(owned.where(runs.c.cluster, ~runs.c.stop), {"notes": [waiting]})
    # A crashed run is due to resume at once. One that a person stopped is not.
    db.execute(
        owned.values(resume_at=case((runs.c.stop, None), else_=moment)),
        {
            "outcome": "paused",
            "reason": "interrupted",
            "ended": time.time(),
            "notes": [Paused("", "The process that ran this died. Finished work is kept.")],
        },
    )


def _lock_file(store: Store, lease: str) -> Path:
    return store.home / "leases" / lease


def _locked(file: Path) -> bool | None:
    """Whether its owner is alive, or None if the file is not on this machine."""
    try:
        with file.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return None
    except BlockingIOError:
        return True
    return False
