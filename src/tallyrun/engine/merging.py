"""A fan-out that writes: each item has a worktree, and those that pass are merged in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from tallyrun.definition.text import heading
from tallyrun.engine.jobs import perform, success
from tallyrun.engine.session import Place, Session
from tallyrun.engine.workspace import Workspace
from tallyrun.engine.worktree import Worktree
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

    async def run(self, session: Session, place: Place, earlier: StepRecord) -> StepRecord:
        assert isinstance(place.workspace, Worktree)
        if conflicts := await place.workspace.apply(self.start, self.commit, self.message):
            raise StepFailed(
                f"It conflicts with earlier work in {', '.join(conflicts)}. "
                f"Its changes are kept on {self.ref}"
            )
        return success(place, None)


async def merge(
    session: Session,
    place: Place,
    items: Sequence[Any],
    forks: Sequence[Worktree],
    records: Sequence[StepRecord],
) -> list[StepRecord]:
    """The items' records, with any that could not be merged now failed."""
    merged = list(records)
    if any(record.outcome == "paused" for record in records):
        return merged  # the order must not depend on where a pause fell
    for index, (item, fork, record) in enumerate(zip(items, forks, records, strict=True)):
        if record.succeeded and fork.head != fork.start:
            message = f"{place.path}: {heading(item)}"
            job = Merge(fork.start, fork.head, message, fork.kept_as(fork.head))
            done = await perform(session, replace(place, path=f"{record.path}/merge"), job)
            if not done.succeeded:
                merged[index] = replace(record, outcome=done.outcome, error=done.error)
    return merged
