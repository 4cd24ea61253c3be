"""The worktree for a pipeline: a new one, the one that a resume left, or a revision's."""

from pathlib import Path

from tallyrun.definition.run_files import IGNORED
from tallyrun.engine.frame import Frame
from tallyrun.engine.state import RunState
from tallyrun.engine.workspace.worktree import Worktree, ref_name
from tallyrun.store import queries


async def open_worktree(state: RunState, frame: Frame, branch: str) -> Worktree:
    def name(run: str) -> str:
        return ".".join(filter(None, (run, ref_name(frame.path))))

    home, revision = state.settings.home.resolve() / "worktrees", state.revision
    worktree = await Worktree.of(
        frame.workspace.path,
        home,
        name(state.run.id),
        state.folder / IGNORED,
        name(revision.earlier) if revision else None,
    )
    if revision:
        worktree.branch = worktree.default_branch = f"tallyrun/{name(revision.first)}"
    await worktree.name_branch(branch)
    if revision:
        steps = queries.steps_of(state.journal.lease.store, revision.earlier)
        await worktree.add_to(name(revision.earlier), steps, Path(revision.folder, IGNORED))
    await worktree.catch_up(state.commits)
    return worktree
