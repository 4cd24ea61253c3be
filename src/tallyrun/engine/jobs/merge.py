"""A fan-out that writes: each item has a worktree, and those that pass are merged in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from tallyrun.definition.templates.text import heading
from tallyrun.engine.frame import Frame
from tallyrun.engine.jobs.carry_over import earlier_step
from tallyrun.engine.jobs.perform import perform
from tallyrun.engine.outcomes import success
from tallyrun.engine.state import RunState
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.engine.workspace.worktree import Worktree
from tallyrun.errors import StepFailed
from tallyrun.store.records import StepRecord


@dataclass(frozen=True)
class Merge:
    start: str
    commit: str
    message: str
    ref: str

    def writes(self, workspace: Workspace) -> bool:
        return True

    async def run(self, state: RunState, frame: Frame, earlier: StepRecord) -> StepRecord:
        assert isinstance(frame.workspace, Worktree)
        if self.start == self.commit:  # see `merge`: the item's work is in the earlier run
            raise StepFailed("It was not merged in the earlier run. Revise this item to redo it.")
        if conflicts := await frame.workspace.apply(self.start, self.commit, self.message):
            raise StepFailed(
                f"It conflicts with earlier work in {', '.join(conflicts)}. "
                f"Its changes are kept on {self.ref}"
            )
        return success(None)


async def merge(
    state: RunState,
    frame: Frame,
    items: Sequence[Any],
    forks: Sequence[Worktree],
    records: Sequence[StepRecord],
) -> list[StepRecord]:
    """The items' records, with any that could not be merged now failed."""
    merged = list(records)
    if any(record.outcome == "paused" for record in records):
        return merged  # the order must not depend on where a pause fell
    for index, (item, fork, record) in enumerate(zip(items, forks, records, strict=True)):
        path = f"{record.path}/merge"
        # An item that a revision keeps has no new commit, but it may have had a conflict.
        kept = state.revision and state.revision.keeps(path) and earlier_step(state, path)
        if record.succeeded and (kept or fork.head != fork.start):
            message = f"{frame.path}: {heading(item)}"
            job = Merge(fork.start, fork.head, message, fork.kept_as(fork.head))
            done = await perform(state, replace(frame, path=path), job)
            if not done.succeeded:
                merged[index] = replace(record, outcome=done.outcome, error=done.error)
    return merged
