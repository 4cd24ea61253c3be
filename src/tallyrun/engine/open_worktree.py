"""The worktree for a pipeline: a new one, the one that a resume left, or a revision's."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from tallyrun.definition.run_files import IGNORED
from tallyrun.engine.events import Notice
from tallyrun.engine.frame import Frame
from tallyrun.engine.state import RunState
from tallyrun.engine.workspace.setup import file_lock
from tallyrun.engine.workspace.worktree import Worktree, ref_name
from tallyrun.store import queries

_WAITING = Notice("Waiting for another run that adds to the same branch.")


@asynccontextmanager
async def open_worktree(state: RunState, frame: Frame, branch: str) -> AsyncIterator[Worktree]:
    """A run and its revisions share a branch, so they take turns."""

    def name(run: str) -> str:
        return ".".join(filter(None, (run, ref_name(frame.path))))

    home, revision = state.settings.home.resolve() / "worktrees", state.revision
    first = name(revision.first if revision else state.run.id)
    worktree = await Worktree.of(
        frame.workspace.path,
        home,
        name(state.run.id),
        state.folder / IGNORED,
        name(revision.earlier) if revision else None,
    )
    async with file_lock(home / f"{first}.lock", lambda: state.emit(_WAITING)):
        worktree.branch = worktree.default_branch = f"tallyrun/{first}"
        await worktree.name_branch(branch)
        if revision:
            steps = queries.steps_of(state.journal.lease.store, revision.earlier)
            await worktree.add_to(name(revision.earlier), steps, Path(revision.folder, IGNORED))
        await worktree.catch_up(state.commits)
        yield worktree
