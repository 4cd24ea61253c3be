"""Where a run's files are, when several machines share the store."""

from pathlib import Path

from tallyrun.store.database import Store
from tallyrun.store.records import RunRecord


def has_workspace(store: Store, machine: str | None, workspace: str) -> bool:
    """Another machine's folder is not this one's, even at the same path."""
    return machine == store.machine and Path(workspace).is_dir()


def folder_of(store: Store, run: RunRecord) -> Path:
    """Where this machine keeps the run's folder."""
    if run.machine == store.machine:
        return Path(run.folder)
    return store.home.resolve() / "runs" / run.id
