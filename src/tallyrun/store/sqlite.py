"""Connecting to SQLite, and saying plainly when it fails."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event

from tallyrun.util.installed import require_sqlite

LOCKED_SECONDS = 15


class Sqlite:
    """Keeps its own idle connections: going through a pool takes longer than most transactions."""

    def __init__(self, file: Path) -> None:
        require_sqlite()
        self.file = file
        self.engine = _engine(file)
        self._idle: list[Connection] = []

    def connect(self, synced: bool) -> Connection:
        try:
            db = self._idle.pop()
        except IndexError:
            db = self.engine.connect()
        if db.info.get("synced") is not synced:
            db.connection.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            db.info["synced"] = synced
        return db

    def release(self, db: Connection) -> None:
        if db.invalidated or db.connection.in_transaction:  # as after a commit that failed
            db.close()
        else:
            self._idle.append(db)

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for db in idle:
            db.close()

    def explain(self, cause: str) -> str:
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


@lru_cache(maxsize=8)
def _engine(file: Path) -> Engine:
    """It holds no connection, only compiled statements, which the next Store need not make anew."""
    engine = create_engine(
        URL.create("sqlite", database=str(file)),
        connect_args={"timeout": LOCKED_SECONDS, "check_same_thread": False},
        poolclass=NullPool,
    )
    event.listen(engine, "connect", _set_up)
    return engine


def _set_up(connection: Any, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA temp_store = MEMORY")  # else each RETURNING takes 4 times as long
