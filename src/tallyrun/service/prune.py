"""Deleting old runs. The user's `--out` folders, branches, refs and knowledge are kept.

So are git-ignored files that steps wrote in worktrees, since no git ref holds them.
"""

import asyncio
import math
import os
import shutil
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tallyrun.definition.run_files import IGNORED
from tallyrun.engine.workspace import ignored
from tallyrun.engine.workspace.git import GitFailed, repository
from tallyrun.engine.workspace.worktree import Worktree
from tallyrun.errors import UsageError
from tallyrun.sandbox.policy import all_caches, caches_of
from tallyrun.service.history import open_store
from tallyrun.store import old_runs
from tallyrun.store.database import Store
from tallyrun.store.leases import Lease
from tallyrun.store.old_runs import OldRun


@dataclass(frozen=True)
class Pruned:
    run: str
    outcome: str
    ended: float
    folder: Path
    own_folder: bool  # else the user chose it, and it stays
    worktrees: list[Path]
    problem: str | None = None  # why the run is still there
    kept: Path | None = None  # where the files that git ignores are now


def prune(days: float, *, paused: bool = False, dry_run: bool = False) -> list[Pruned]:
    """The runs that ended over so many days ago."""
    if not (math.isfinite(days) and days >= 0):
        raise UsageError(f"The age must be a number of days, not {days}. Try `--older-than 30`.")
    with open_store() as store:
        with store.transaction() as db:
            old = old_runs.old_runs(db, time.time() - days * 86400, paused)
        worktrees, ours = _worktrees(store), (store.home / "runs").resolve()
        plans = {}
        for run in old:
            folder = Path(run.folder)
            own = folder == ours / run.id
            plans[run] = Pruned(run.id, run.outcome, run.ended, folder, own, worktrees[run.id])
        if dry_run:
            return list(plans.values())
        pruned = []
        with Lease(store) as lease:
            for run, plan in plans.items():
                keep = store.home.resolve() / IGNORED / run.id
                problem = _prune(lease, run, plan, keep)
                pruned.append(replace(plan, problem=problem, kept=keep if keep.exists() else None))
        _prune_caches(store)
        return pruned


def _prune_caches(store: Store) -> None:
    """The sandbox's caches of projects that have no runs left."""
    found = set(all_caches(store.home))  # first, as a run is stored before it makes one
    with store.transaction() as db:
        found -= {caches_of(store.home, it) for it in old_runs.all_workspaces(db)}
    for cache in found:
        for folder, folders, _ in os.walk(cache):  # Go makes its modules read-only
            for each in (Path(folder, it) for it in folders):
                with suppress(OSError):
                    if not each.is_symlink():
                        each.chmod(0o700)
        shutil.rmtree(cache, ignore_errors=True)  # the next prune tries again


def _worktrees(store: Store) -> dict[str, list[Path]]:
    """A run's worktree is named by the run's id. A step's worktree adds a dot and a suffix."""
    with store.transaction() as db:
        ids = old_runs.all_ids(db)
    found = defaultdict(list)
    for folder in sorted((store.home.resolve() / "worktrees").glob("*/")):
        name = folder.name
        while name and name not in ids:
            name = name.rpartition(".")[0]
        found[name].append(folder)
    return found


def _prune(lease: Lease, run: OldRun, plan: Pruned, keep: Path) -> str | None:
    """The rows are deleted last, so that after a failure the run can be pruned again."""
    with lease.transaction() as db:
        if not old_runs.hold(db, run, lease.id):
            return "It has just been resumed."
    finish = old_runs.release
    try:
        for folder in plan.worktrees:
            asyncio.run(_remove_worktree(folder, Path(run.workspace), keep))
        if plan.own_folder and plan.folder.exists():
            saved = plan.folder / IGNORED
            ignored.move(saved, ignored.files_in(saved), keep)
            shutil.rmtree(plan.folder)
        finish = old_runs.forget
    except GitFailed as error:
        return str(error)
    except OSError as error:
        return f"Cannot delete {error.filename or plan.folder}: {error.strerror or error}."
    finally:
        with lease.transaction() as db:
            finish(db, run.id)
    return None


async def _remove_worktree(folder: Path, workspace: Path, keep: Path) -> None:
    cause = "git no longer knows it"
    try:
        origin = await repository(workspace)
        start = await origin.resolve(f"refs/tallyrun/{folder.name}/start")
        await Worktree(origin, folder.parent, folder.name, start or "", Path(), keep).remove()
    except (GitFailed, OSError) as error:
        cause = str(error).rstrip(".")
    if folder.exists():
        raise GitFailed(
            f"Edits in {folder} cannot be saved to a ref: {cause}. "
            "Take what you need from it, delete it, and prune again."
        )
