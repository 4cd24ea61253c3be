"""Doing one piece of work once: a stored result is reused, and a new one is stored at once."""

import asyncio
import hashlib
import json
import time
import traceback
from collections.abc import Awaitable, Coroutine, Iterable
from contextlib import nullcontext, suppress
from dataclasses import fields, is_dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeVar, runtime_checkable

from tallyrun.definition.errors import DefinitionError
from tallyrun.engine.events import StepEnded, StepStarted
from tallyrun.engine.frame import Frame
from tallyrun.engine.jobs.carry_over import carry_over
from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.engine.masking import masked
from tallyrun.engine.state import RunState
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.errors import StepFailed, TallyrunError, UsageError
from tallyrun.runtimes.protocol import CallFailed, Pause
from tallyrun.store import queries
from tallyrun.store.records import StepRecord

T = TypeVar("T")


class Job(Protocol):
    """A frozen dataclass that holds all of a piece of work's inputs, templates rendered."""

    def writes(self, workspace: Workspace) -> bool:
        """Whether it needs the workspace to itself."""

    async def run(self, state: RunState, frame: Frame, earlier: StepRecord) -> StepRecord:
        """`earlier` has this job's path and key, and what an unfinished try at it left behind."""


@runtime_checkable
class TakesFiles(Protocol):
    """A job whose result holds only while some files are as they were."""

    async def contents(self, state: RunState, frame: Frame) -> str:
        """A digest of them, to compare with the one in the details of its record."""


async def perform(state: RunState, frame: Frame, job: Job) -> StepRecord:
    # Timeouts and item limits are left out of the key, so raising them repeats no work.
    key = digest(
        job,
        frame.after,
        replace(frame.limits, timeout=EffectiveLimits.timeout, items=EffectiveLimits.items),
    )
    stored = state.journal.step(frame.path)
    if stored and "instead" in stored.details:  # see `record_derived`
        del stored.details["instead"]
        state.journal.save(stored)
    earlier = stored if stored and stored.key == key else StepRecord("running")
    # A worktree holds what later steps made of the files, and nobody else changes them there.
    if frame.workspace.head is None and await _outdated(state, frame, job, earlier):
        earlier = StepRecord("running")
    if earlier.final:
        state.emit(StepEnded(earlier, reused=True))
        return earlier
    earlier = replace(earlier, path=frame.path, key=key, ended=None, error=None, notes=())
    if state.revision and not earlier.details:
        work = partial(_attempt, state, frame, job, earlier)
        earlier = replace(earlier, outcome="running")
        earlier = await _outcome(state, earlier, carry_over(state, frame, earlier, work))
        if earlier.outcome != "running":
            record = replace(earlier, key=key, final=earlier.outcome != "paused", started=0)
            return _finish(state, frame, masked(record, state.mask, frame.path), synced=True)
    writes = job.writes(frame.workspace)
    async with frame.workspace.writer if writes else nullcontext():
        earlier = replace(earlier, started=time.time())
        attempt = _attempt_to_write if writes else _attempt
        record = await _outcome(state, earlier, attempt(state, frame, job, earlier))
        if writes:
            record = await _outcome(state, record, frame.workspace.settle(frame.path, record))
        record = replace(record, key=key, final=record.outcome != "paused", started=earlier.started)
        synced = (
            writes or "rounds" not in record.details
        )  # otherwise it can be rebuilt from its stored calls
        return _finish(state, frame, masked(record, state.mask, frame.path), synced=synced)


async def _attempt(state: RunState, frame: Frame, job: Job, earlier: StepRecord) -> StepRecord:
    await frame.executor.admit(frame.path, frame.workspace, job)
    await frame.workspace.ready()
    if not earlier.details and (inherited := await _inherit(state, frame, job, earlier.key)):
        if inherited.final:
            await frame.workspace.restore(inherited.details.get("commit"))
            return inherited
        earlier = replace(earlier, details=inherited.details)
    if not getattr(job, "runs_while_halted", False):
        state.check_halt(getattr(job, "runtime", None))
    state.emit(StepStarted(frame.path))
    return await job.run(state, frame, earlier)


async def _attempt_to_write(
    state: RunState, frame: Frame, job: Job, earlier: StepRecord
) -> StepRecord:
    """A writer that waits for a batch keeps the workspace, or its next turn would be in vain."""
    if pause := state.batched_writers.get(frame.workspace.path):
        raise pause.with_traceback(None)
    try:
        return await _attempt(state, frame, job, earlier)
    except Pause as pause:
        if pause.reason == "batch":
            state.batched_writers[frame.workspace.path] = pause
        raise


async def _outdated(state: RunState, frame: Frame, job: Job, record: StepRecord) -> bool:
    """Whether the files that it was given have changed. If they are gone, its result stands."""
    if "contents" in record.details and isinstance(job, TakesFiles):
        with suppress(StepFailed, UsageError):
            return await job.contents(state, frame) != record.details["contents"]
    return False


async def _inherit(state: RunState, frame: Frame, job: Job, key: str) -> StepRecord | None:
    """The same work in the run that this one was made from, if it was done on the same files."""
    if state.revision or not (ancestor := state.ancestor):
        return None
    with state.journal.lease.transaction(synced=False) as db:
        record = ancestor.step(db, frame.path, key)
    if record and await _outdated(state, frame, job, record):
        return None
    if record is None or not record.final:
        return record
    # Set-up leaves files that no commit holds, so a new worktree needs it again.
    if "commit" in record.details and (
        record.details["base"] != frame.workspace.head
        or record.details.get("untracked") != frame.workspace.untracked
        or record.details.get("repeatable")
    ):
        return None
    if "ignored" in record.details:
        earlier_run = queries.find_run(state.journal.lease.store, ancestor.run)
        if not frame.workspace.inherit(record, earlier_run):
            return None
    with state.journal.lease.transaction(synced=False) as db:
        ancestor.copy_step(db, state.run.id, frame.path)
    return replace(record, details={**record.details, "reused": ancestor.run}, ended=None)


async def _outcome(state: RunState, so_far: StepRecord, work: Awaitable[StepRecord]) -> StepRecord:
    try:
        return await work
    except Pause as pause:
        state.pause(pause)
        return replace(so_far, outcome="paused", error=str(pause))
    except Exception as error:
        return replace(so_far, outcome="failed", error=describe_failure(error))


def describe_failure(error: Exception) -> str:
    """Why a step failed. Errors of the whole run, such as a store failure, are raised again."""
    if isinstance(error, StepFailed | CallFailed | UsageError | DefinitionError):
        return str(error)
    if isinstance(error, TallyrunError | Pause):
        raise error
    # A bug in one step must not cancel the calls that its siblings are paying for.
    where = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"Unexpected {type(error).__name__}: {str(error)[:500]} ({where.filename}:{where.lineno}). "
        "If nothing in the pipeline explains it, report it as a fault in tallyrun."
    )


def record_derived(state: RunState, frame: Frame, record: StepRecord) -> StepRecord:
    """Store an outcome that each resume computes again, like a fan-out's or a blocked step's."""
    stored = state.journal.step(frame.path)
    if stored and stored.key:  # a job's earlier result, which a later resume may still use
        record = replace(record, path=frame.path)
        stored.details["instead"] = {"outcome": record.outcome, "error": record.error}
        state.journal.save(stored)
        state.emit(StepEnded(record))
        return record
    if stored and stored.succeeded and stored.outcome == record.outcome:
        record = replace(record, started=stored.started, ended=stored.ended)
    return _finish(state, frame, record, synced=False)


def _finish(state: RunState, frame: Frame, record: StepRecord, *, synced: bool) -> StepRecord:
    now = time.time()
    record = replace(
        record, path=frame.path, started=record.started or now, ended=record.ended or now
    )
    state.journal.save(record, synced=synced)
    state.emit(StepEnded(record))
    return record


def digest(*inputs: Any) -> str:
    return hashlib.sha256(json.dumps(inputs, default=_stated).encode()).hexdigest()[:32]


def _stated(it: Any) -> Any:
    """A job as it is hashed. Stored keys must stay valid, or a paused run would pay again.

    So a field is left out at its default, and a renamed one gives its first name as `key`.
    """
    if not is_dataclass(it):
        return str(it)
    values = ((f, getattr(it, f.name)) for f in fields(it) if f.compare)
    return {f.metadata.get("key", f.name): value for f, value in values if value != f.default}


async def gather_or_cancel(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Run side by side. An error, such as the store failing, stops the rest and is passed on."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__
    return [task.result() for task in tasks]
