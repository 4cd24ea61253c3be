"""Opening the database, bringing it up to date, and saying plainly when it fails."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Table, create_engine, event, inspect, text
from sqlalchemy.dialects.sqlite import Insert
from sqlalchemy.exc import DBAPIError

from tallyrun.errors import TallyrunError
from tallyrun.store import tables

LOCKED_SECONDS = 15


class StoreError(TallyrunError):
    """The store cannot be used. What it already holds is intact."""


class Store:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.file = home / "tallyrun.db"
        self._engine = create_engine(
            URL.create("sqlite", database=str(self.file)), connect_args={"timeout": LOCKED_SECONDS}
        )
        event.listen(self._engine, "connect", _configure)
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            (home / "leases").mkdir(exist_ok=True)
            with (home / "upgrade.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not self.file.exists():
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
        self._engine.dispose()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as db:
                yield db
        except DBAPIError as error:
            raise StoreError(self._explain(str(error.orig))) from error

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
            if not inspect(db).has_table("alembic_version"):
                db.exec_driver_sql("BEGIN")  # the driver begins none for CREATE TABLE
                _create(db)
            elif db.scalar(text("SELECT version_num FROM alembic_version")) != tables.REVISION:
                db.exec_driver_sql("BEGIN")
                _migrate(db)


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
