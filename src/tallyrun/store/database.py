"""The store: SQLite or Postgres behind one interface. Opening it runs any migrations."""

import fcntl
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import ParamSpec, Self, TypeVar

from sqlalchemy import Connection, Table, func, inspect, select, text
from sqlalchemy.dialects.sqlite import Insert
from sqlalchemy.exc import DBAPIError

from tallyrun.errors import TallyrunError
from tallyrun.settings import Settings
from tallyrun.store import tables
from tallyrun.store.postgres import SCHEMA, Postgres, machine_name
from tallyrun.store.records import RunRecord
from tallyrun.store.sqlite import Sqlite

P = ParamSpec("P")
T = TypeVar("T")

# Postgres aborts a transaction that selects this and then stalls, which frees its locks.
STALL_TIMEOUT = func.set_config("idle_in_transaction_session_timeout", "5s", True)
_LOCK_WRITERS = select(func.pg_advisory_xact_lock(int.from_bytes(b"tallyrun")), STALL_TIMEOUT)


class StoreError(TallyrunError):
    """The store cannot be used. What it already holds is intact."""


class Unreachable(StoreError):
    """Postgres does not answer, or does not let us in."""


class Disconnected(Unreachable):
    """The connection broke in the middle of a transaction."""


class Store:
    """SQLite in the home folder or, if the settings name a `database`, Postgres."""

    def __init__(self, settings: Settings) -> None:
        self.home = home = settings.home
        self.file = home / "tallyrun.db"
        self.postgres = None
        self.machine = None  # its name among those that share the store
        if settings.database:
            self.postgres = Postgres(settings.database.get_secret_value())
            self.machine = settings.machine or machine_name()
        self._database = self.postgres or Sqlite(self.file)
        self.engine = self._database.engine
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name in ("leases", "runs"):  # the home may have been there, and open to all
                (home / name).mkdir(mode=0o700, exist_ok=True)
            (home / "upgrade.lock").touch(mode=0o600)
            with (home / "upgrade.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not self.postgres and not self.file.exists():
                    self.file.touch(mode=0o600)
                self._upgrade()
        except OSError as error:
            raise StoreError(
                f"Cannot use {home}: {error.strerror}. Fix that, or set TALLYRUN_HOME to a "
                "folder that you can write to."
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    def now(self) -> datetime:
        """On Postgres, by the server's clock and zone: all machines agree on the day."""
        return self.postgres.now() if self.postgres else datetime.now()

    @contextmanager
    def transaction(self, *, synced: bool = True) -> Iterator[Connection]:
        """A commit survives `kill -9`. If `synced`, it survives a power cut too.

        A power cut loses only the unsynced commits since the last synced one, as if the crash had
        come earlier. So leave unsynced only rows that cost nothing to write again.
        """
        db = None
        try:
            db = self._database.connect(synced)
            with db, db.begin():
                yield db
        except (DBAPIError, sqlite3.Error) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            message = self._database.explain(cause)
            if not self.postgres:
                raise StoreError(message) from error
            lost = Disconnected if getattr(error, "connection_invalidated", False) else StoreError
            raise (Unreachable if db is None else lost)(message) from None

    def _upgrade(self) -> None:
        with self.transaction() as db:
            if self.postgres:
                lock_writers(db)  # other machines may be starting too
                db.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '1min'")
                if not inspect(db).has_schema(SCHEMA):
                    db.exec_driver_sql(f"CREATE SCHEMA {SCHEMA}")
            else:
                db.exec_driver_sql("BEGIN")  # the driver begins none for CREATE TABLE
            if not inspect(db).has_table("alembic_version", SCHEMA if self.postgres else None):
                _create(db)
            elif db.scalar(text("SELECT version_num FROM alembic_version")) != tables.REVISION:
                _migrate(db)


def lock_writers(db: Connection) -> None:
    """Take a store-wide lock until the transaction ends. SQLite has only one writer anyway."""
    if db.dialect.name == "postgresql":
        db.execute(_LOCK_WRITERS)


def retried(work: Callable[P, T]) -> Callable[P, T]:
    """Retry after a restart of Postgres. Safe for one read, or one transaction under a lease."""

    @wraps(work)
    def again(*args: P.args, **kwargs: P.kwargs) -> T:
        for _ in range(3):
            with suppress(Disconnected):
                return work(*args, **kwargs)
        return work(*args, **kwargs)

    return again


def batches(values: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    """By default, well within what a database allows in one query."""
    return (values[at : at + size] for at in range(0, len(values), size))


def upsert(db: Connection, table: Table) -> Insert:
    """An INSERT that takes `on_conflict_...`, which SQLite and Postgres spell alike."""
    made: Insert = import_module(f"sqlalchemy.dialects.{db.dialect.name}").insert(table)
    return made


def _create(db: Connection) -> None:
    """Make the tables and stamp them as Alembic would, without the cost of importing it."""
    tables.metadata.create_all(db, checkfirst=False)
    db.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)"))
    db.execute(text("INSERT INTO alembic_version VALUES (:it)"), {"it": tables.REVISION})


def _migrate(db: Connection) -> None:
    from alembic import command, config, util

    settings = config.Config(attributes={"connection": db})
    settings.set_main_option("script_location", "tallyrun.store:migrations")
    try:
        command.upgrade(settings, "head")
    except util.CommandError as error:
        raise StoreError("This store was written by a newer tallyrun. Upgrade tallyrun.") from error


def has_workspace(store: Store, machine: str | None, workspace: str) -> bool:
    """Another machine's folder is not this one's, even at the same path."""
    return machine == store.machine and Path(workspace).is_dir()


def folder_of(store: Store, run: RunRecord) -> Path:
    """Where this machine keeps the run's folder."""
    if run.machine == store.machine:
        return Path(run.folder)
    return store.home.resolve() / "runs" / run.id
