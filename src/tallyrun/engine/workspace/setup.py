"""The git operations around making a worktree, each safe to repeat after a crash."""

import asyncio
import fcntl
import re
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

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


@asynccontextmanager
async def worktrees_lock(home: Path) -> AsyncIterator[None]:
    """Git fails on a worktree that another git is half way through adding or removing."""
    with (home / "lock").open("w") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                await asyncio.sleep(0.01)
        yield
