"""Who owns a run, a slot or held money, and what becomes of them when the owner dies."""

import fcntl
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, bindparam, case, select

from tallyrun.store import books
from tallyrun.store.database import Store, StoreError
from tallyrun.store.tables import calls, leases, runs

SECONDS = 20

_RENEW = leases.update().where(leases.c.id == bindparam("lease"))


class LeaseLost(StoreError):
    """Another process took this one for dead."""


class Lease:
    """Alive while it is renewed. On this machine a file lock also shows its death at once."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.id = secrets.token_hex(8)

    def __enter__(self) -> Self:
        reap(self.store)
        self._lock = _lock_file(self.store, self.id).open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        with self.store.transaction() as db:
            db.execute(leases.insert(), {"id": self.id, "expires": time.time() + SECONDS})
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        # Where the store has failed, the unlocked file tells the next process to do this.
        with self._lock, suppress(StoreError):
            if not isinstance(error, StoreError):
                _end(self.store, self.id)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Every write goes through here: it renews the lease, and is refused if that is lost."""
        with self.store.transaction() as db:
            renewal = {"lease": self.id, "expires": time.time() + SECONDS}
            if not db.execute(_RENEW, renewal).rowcount:
                raise LeaseLost(
                    f"This process was silent for over {SECONDS} seconds and lost its hold on the "
                    "run. Finished work is kept: see `tallyrun runs`, and resume the run."
                )
            yield db

    def renew(self) -> None:
        with self.transaction():
            pass


def reap(store: Store) -> None:
    """End the leases of dead processes."""
    with store.transaction() as db:
        found = db.execute(select(leases.c.id, leases.c.expires)).all()
    for lease, expires in found:
        if expires < time.time() or _unlocked(_lock_file(store, lease)):
            _end(store, lease)


def _end(store: Store, lease: str) -> None:
    with store.transaction() as db:
        gone = leases.delete().where(leases.c.id == lease).returning(leases.c.expires)
        if (expires := db.scalar(gone)) is not None:
            books.write_off(db, lease)
            owned = select(runs.c.id).where(runs.c.lease == lease)
            db.execute(
                calls.update().where(calls.c.run.in_(owned), calls.c.outcome == "running"),
                {"outcome": "interrupted"},
            )
            # Unlike a run that a person stopped, one that died is due again from that moment.
            due = case((runs.c.stop, None), else_=min(expires, time.time()))
            db.execute(
                runs.update().where(runs.c.lease == lease).values(resume_at=due),
                {
                    "lease": None,
                    "outcome": "paused",
                    "reason": "interrupted",
                    "ended": time.time(),
                    "notes": ["The process that ran this died. Finished work is kept."],
                },
            )
    _lock_file(store, lease).unlink(missing_ok=True)


def _lock_file(store: Store, lease: str) -> Path:
    return store.home / "leases" / lease


def _unlocked(file: Path) -> bool:
    try:
        with file.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (FileNotFoundError, BlockingIOError):
        return False
    return True
