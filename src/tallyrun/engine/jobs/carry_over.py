"""What a step of a revision takes from the run that is revised."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from tallyrun.engine.frame import Frame
from tallyrun.engine.state import RunState
from tallyrun.store import queries
from tallyrun.store.journal import Journal
from tallyrun.store.records import Revised, StepDetails, StepRecord, review_of

Run = Callable[[], Awaitable[StepRecord]]


def earlier_step(state: RunState, path: str) -> StepRecord | None:
    assert state.revision
    found = Journal(state.journal.lease, state.revision.earlier).step(path)
    return found if found and found.key else None


async def carry_over(state: RunState, frame: Frame, new: StepRecord, run: Run) -> StepRecord:
    """The step's final record, or else `new` with what its job can go on from."""
    revision, path = state.revision, frame.path
    assert revision
    if review_of(path):  # checks and reviews are copied with the step that they judge
        return new
    if not (old := earlier_step(state, path)):
        if revision.keeps(path):  # an agent that was cut off has calls, but no record
            _copy_rows(state, path)
        return new
    if path in revision.steps:
        _copy_rows(state, path)
        return replace(new, details=_to_revise(old, len(state.comments[path]) - 1))
    if not _holds(state, old, new.key):
        return new
    old.details.pop("instead", None)
    _copy_rows(state, path)
    if not old.final:
        return replace(new, details=old.details)
    if old.succeeded and old.details.get("repeatable"):
        # Set-up leaves files that no commit holds, so the new worktree needs it again.
        async with frame.workspace.writer, frame.workspace.at(old.details["base"]):
            if not (again := await run()).succeeded:
                return replace(again, details={})
    details: StepDetails = {**old.details, "reused": revision.earlier}
    return replace(old, value=_moved(state, old.value), details=details, ended=None)


def _holds(state: RunState, old: StepRecord, key: str) -> bool:
    """Whether the earlier run's record stands in this one, where the step has this key."""
    assert state.revision
    if state.revision.keeps(old.path):
        own = state.journal.step(old.path)
        changed_since = own and own.key not in ("", key)  # a resume has redone one of its inputs
        return not changed_since and (old.key == key or "instead" not in old.details)
    # Work on files is redone. So is an approval, which covers more than the text that was shown.
    redone = state.revision.writes or old.details.keys() & {"commit", "question", "comment"}
    return old.key == key and old.final and old.succeeded and not redone


def _moves(state: RunState) -> dict[str, str]:
    """The earlier run's folder and worktrees, and where this run has them."""
    assert state.revision
    earlier, worktrees = state.revision.earlier, state.settings.home.resolve() / "worktrees"
    return {
        state.revision.folder: state.run.folder,
        str(worktrees / earlier): str(worktrees / state.run.id),
    }


def _moved(state: RunState, value: Any) -> Any:
    text = original = json.dumps(value)
    for old, new in _moves(state).items():
        text = text.replace(json.dumps(old)[1:-1], json.dumps(new)[1:-1])
    return value if text == original else json.loads(text)


def _to_revise(old: StepRecord, answered: int) -> StepDetails:
    """Nothing, if the agent gave no draft. It then starts again, with the comment in its prompt."""
    if not (rounds := old.details.get("rounds")):  # but a failed revision still has the one before
        return {"revised": old.details["revised"]} if "revised" in old.details else {}
    unsound = old.details.get("kept", {})
    revised = Revised(
        rounds=rounds,
        value=old.value,
        answered=answered,
        sound=old.succeeded,
        conversation=old.details.get("conversation") or unsound.get("conversation"),
        base=unsound.get("base"),
        commit=unsound.get("commit"),
    )
    if "base" in old.details:
        rounds[0].setdefault("base", old.details["base"])
    return {"revised": revised}


def _copy_rows(state: RunState, path: str) -> None:
    """Only once, as a second copy would replace the calls that this run has made."""
    assert state.ancestor
    if not queries.has_calls(state.journal.lease.store, state.run.id, path):
        with state.journal.lease.transaction(synced=False) as db:
            state.ancestor.copy_step(db, state.run.id, path)
