"""The git operations around making a worktree, each safe to repeat after a crash."""

import asyncio
import fcntl
import os
import re
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from itertools import count
from pathlib import Path
from typing import IO

from tallyrun.engine.workspace.git import Git, GitFailed


async def check_repository(origin: Git, folder: Path) -> None:
    """What would spoil the branch, found before anything is spent on it."""
    if await origin.resolve("MERGE_HEAD") or await origin("ls-files", "--unmerged"):
        raise GitFailed(
            f"{origin.folder} has an unfinished merge or unresolved conflicts. "
            "Finish or abort that first: `git status` says how."
        )
    if await origin.resolve("refs/heads/tallyrun"):
        raise GitFailed(
            "Git cannot make branches under tallyrun/ while one is named `tallyrun`. "
            "Rename it: `git branch -m tallyrun NEW`."
        )
    if folder != origin.folder and await origin.maybe("check-ignore", "--", str(folder)):
        raise GitFailed(
            f"{origin.folder} ignores {folder}, so no commit could hold work done there. "
            "Run this in another folder, or give this one a repository with `git init`."
        )


async def fill_submodules(git: Git, origin: Path) -> list[str]:
    """From the user's own copies, so with no network. Gives their folders."""
    if not (git.folder / ".gitmodules").exists():
        return []
    folders = []
    listed = await git("ls-files", "-z", "--stage")
    for commit, path in re.findall(r"(?:^|\0)160000 (\w+) \d\t([^\0]+)", listed):
        source, target = origin / path, git.folder / path
        folders.append(str(target))
        if not (source / ".git").exists():
            continue
        if not (target / ".git/index").exists():  # there is none, or a crash left half of one
            shutil.rmtree(target, ignore_errors=True)
            await git("clone", "--quiet", "--shared", "--no-checkout", str(source), str(target))
            await Git(target)("checkout", "--quiet", "--detach", commit)
        await fill_submodules(Git(target), source)
    return folders


async def set_ref(git: Git, ref: str, commit: str) -> None:
    if await git.maybe("update-ref", ref, commit) is None:  # it is ours alone: a crash locked it
        common = git.folder / await git("rev-parse", "--git-common-dir")
        (common / f"{ref}.lock").unlink(missing_ok=True)
        await git("update-ref", ref, commit)


def worktrees_lock(home: Path) -> AbstractAsyncContextManager[None]:
    """Git fails on a worktree that another git is half way through adding or removing."""
    return file_lock(home / "lock")


@asynccontextmanager
async def file_lock(file: Path, on_wait: Callable[[], None] = lambda: None) -> AsyncIterator[None]:
    """Excludes other tasks and processes, and leaves no file behind."""
    for attempt in count():
        with file.open("w") as lock:
            if _acquired(lock, file):
                try:
                    yield
                    return
                finally:
                    file.unlink(missing_ok=True)
        if attempt == 0:
            on_wait()
        await asyncio.sleep(min(0.01 * (1 + attempt / 100), 1))


def _acquired(lock: IO[str], file: Path) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have deleted the file since it was opened here.
        return os.path.samestat(os.fstat(lock.fileno()), file.stat())
    except (BlockingIOError, FileNotFoundError):
        return False
