"""Shell completion. It avoids the slow imports, since a person is waiting."""

import os
from contextlib import closing, suppress
from pathlib import Path

from tallyrun.errors import TallyrunError

MOST_RUNS = 30


def builtins(incomplete: str) -> list[str]:
    from tallyrun.library import PIPELINES

    return _names(PIPELINES)


def pipelines(incomplete: str) -> list[str]:
    return builtins(incomplete) + _names(Path("pipelines"))


def runs(incomplete: str) -> list[str]:
    """The latest runs that match. It only reads, and never waits for a lock."""
    import sqlite3

    query = "SELECT id FROM runs WHERE substr(id, 1, ?) = ? ORDER BY started DESC LIMIT ?"
    with suppress(sqlite3.Error, TallyrunError, UnicodeError):
        address = f"{(_home() / 'tallyrun.db').absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True, timeout=0.1)) as db:
            found = db.execute(query, (len(incomplete), incomplete, MOST_RUNS))
            return ["last", *(id for (id,) in found)]
    return []


def _names(folder: Path) -> list[str]:
    found = {it.stem for it in folder.glob("*.y*ml")}
    found |= {it.parent.name for it in folder.glob("*/pipeline.y*ml")}
    # Shells evaluate what they are offered, and a cloned project chooses these names.
    return sorted(it for it in found if it.replace("-", "").replace("_", "").isalnum())


def _home() -> Path:
    import platformdirs

    if given := os.environ.get("TALLYRUN_HOME"):
        return Path(given).expanduser()
    file = platformdirs.user_config_path("tallyrun") / "tallyrun.yaml"
    with suppress(OSError):
        if b"home" in file.read_bytes():
            from tallyrun import settings

            return settings.load(Path.cwd()).home
    return platformdirs.user_data_path("tallyrun")
