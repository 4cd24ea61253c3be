"""Opening the database, bringing it up to date, and saying plainly when it fails."""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import wraps
from importlib import import_module
from typing import Any, ParamSpec, Self, TypeVar

from sqlalchemy import URL, Connection, Table, create_engine, event, func, inspect, select, text
from sqlalchemy.dialects.sqlite import Insert
from sqlalchemy.exc import DBAPIError

from tallyrun.errors import TallyrunError
from tallyrun.installed import require_sqlite
from tallyrun.settings import Settings
from tallyrun.store import tables
from tallyrun.store.postgres import SCHEMA, Postgres, machine_name

LOCKED_SECONDS = 15

P = ParamSpec("P")
T = TypeVar("T")

# Postgres ends a transaction that says this and then stalls, so a frozen process blocks nobody.
BRIEFLY = func.set_config("idle_in_transaction_session_timeout", "5s", True)
_TAKE_TURN = select(func.pg_advisory_xact_lock(int.from_bytes(b"tallyrun")), BRIEFLY)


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
            self.engine = self.postgres.engine
            self.machine = settings.machine or machine_name()
        else:
            require_sqlite()
            url = URL.create("sqlite", database=str(self.file))
            self.engine = create_engine(url, connect_args={"timeout": LOCKED_SECONDS})
            event.listen(self.engine, "connect", _configure)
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
                f"Cannot use {home}: {error.strerror}. Mend that, or set TALLYRUN_HOME to a "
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
    def transaction(self) -> Iterator[Connection]:
        db = None
        try:
            with (self.postgres or self.engine).connect() as db, db.begin():
                yield db
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            if not self.postgres:
                raise StoreError(self._explain(cause)) from error
            lost = Disconnected if error.connection_invalidated else StoreError
            raise (Unreachable if db is None else lost)(
                f"Cannot use {self.postgres.name}: {cause.rstrip('.')}. Nothing stored is lost. "
                "Check the server and the `database` setting."
            ) from None

    def _explain(self, cause: str) -> str:
        if "locked" in cause:
            remedy = "Close the program that is holding it"
        elif "full" in cause or "I/O" in cause:
            remedy = "Free some disk space"
        else:
            return f"Cannot use {self.file}: {cause}. Mend that, or set TALLYRUN_HOME elsewhere."
        return (
            f"Cannot use {self.file}: {cause}. Nothing stored is lost. {remedy}, then "
            "`tallyrun resume` any run that this stopped."
        )

    def _upgrade(self) -> None:
        with self.transaction() as db:
            if self.postgres:
                take_turn(db)  # other machines may be starting too
                db.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '1min'")
                if not inspect(db).has_schema(SCHEMA):
                    db.exec_driver_sql(f"CREATE SCHEMA {SCHEMA}")
            else:
                db.exec_driver_sql("BEGIN")  # the driver begins none for CREATE TABLE
            if not inspect(db).has_table("alembic_version", SCHEMA if self.postgres else None):
                _create(db)
            elif db.scalar(text("SELECT version_num FROM alembic_version")) != tables.REVISION:
                _migrate(db)


def take_turn(db: Connection) -> None:
    """Wait for other transactions that have said this. On SQLite, all writers take turns anyway."""
    if db.dialect.name == "postgresql":
        db.execute(_TAKE_TURN)


def retried(work: Callable[P, T]) -> Callable[P, T]:
    """Go through a restart of Postgres. For one read, or one transaction under a lease."""

    @wraps(work)
    def again(*args: P.args, **kwargs: P.kwargs) -> T:
        for _ in range(3):
            with suppress(Disconnected):
                return work(*args, **kwargs)
        return work(*args, **kwargs)

    return again


def upsert(db: Connection, table: Table) -> Insert:
    """An INSERT that takes `on_conflict_...`, which SQLite and Postgres spell alike."""
    made: Insert = import_module(f"sqlalchemy.dialects.{db.dialect.name}").insert(table)
    return made


def _configure(connection: Any, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")  # paid work must outlast a power cut too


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
