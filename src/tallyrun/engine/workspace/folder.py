"""Where steps work. A plain folder remembers nothing; see worktree.py for one that does."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path

from tallyrun.store.records import RunRecord, StepRecord


class Workspace:
    branch: str | None = None
    start: str | None = None  # the commit that the run began with
    base: str | None = None  # the same, or in a revision the work that it adds to
    head: str | None = None  # the commit that finished steps have led to
    untracked: str | None = None  # the git tree of the user's untracked files, which steps also see
    frozen: tuple[str, ...] = ()  # folders in which changes could not be kept
    root: Path | None = None  # the top of a worktree, all of which is the run's own

    def __init__(self, path: Path) -> None:
        self.path = path
        self.writer = asyncio.Lock()  # held by one writing step at a time, until its checks end

    async def ready(self) -> None:
        """Make sure that the folder exists, before a step uses it."""

    async def commit(self, message: str) -> str | None:
        """Keep the files as they are."""
        return None

    async def restore(self, commit: str | None) -> None:
        """Put the files back as they were at a commit, keeping any changes made since."""

    def at(self, commit: str) -> AbstractAsyncContextManager[None]:
        """The files as they were at a commit, for a while. Changes to them are dropped."""
        return nullcontext()

    async def snapshot(self, step: str) -> str | None:
        """Keep the files as they are in the middle of a step, and leave no trace in its history."""
        return None

    async def restore_snapshot(self, snapshot: str) -> None:
        """Like `restore`. What was not committed then is again not committed."""

    def inherit(self, record: StepRecord, run: RunRecord) -> bool:
        """Take over the files that a step of an earlier run left outside its commit.

        False if they are no longer as it left them.
        """
        return True

    async def diff(self) -> str:
        """What the current step's last commit has changed."""
        return ""

    async def settle(self, path: str, record: StepRecord) -> StepRecord:
        """After a step that writes: build on its work if it succeeded, else set that aside."""
        return record


class EmptyFolder(Workspace):
    async def ready(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
