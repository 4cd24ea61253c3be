"""Connecting to SQLite, and saying plainly when it fails."""

from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event

from tallyrun.util.installed import require_sqlite

LOCKED_SECONDS = 15


class Sqlite:
    def __init__(self, file: Path) -> None:
        require_sqlite()
        self.file = file
        self.engine = create_engine(
            URL.create("sqlite", database=str(file)),
            connect_args={"timeout": LOCKED_SECONDS},
            max_overflow=-1,
        )
        event.listen(self.engine, "connect", _set_up)

    def connect(self, synced: bool) -> Connection:
        db = self.engine.connect()
        db.connection.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
        return db

    def explain(self, cause: str) -> str:
        if "locked" in cause:
            remedy = "Close the program that is holding it"
        elif "full" in cause or "I/O" in cause:
            remedy = "Free some disk space"
        else:
            return f"Cannot use {self.file}: {cause}. Fix that, or set TALLYRUN_HOME elsewhere."
        return (
            f"Cannot use {self.file}: {cause}. Nothing stored is lost. {remedy}, then "
            "`tallyrun resume` any run that this stopped."
        )


def _set_up(connection: Any, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA temp_store = MEMORY")  # else each RETURNING takes 4 times as long
