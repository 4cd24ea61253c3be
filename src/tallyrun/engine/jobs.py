"""Doing one piece of work once: a stored result is reused, and a new one is stored at once."""

import asyncio
import hashlib
import json
import time
import traceback
from collections.abc import Awaitable, Coroutine, Iterable
from contextlib import nullcontext
from dataclasses import fields, is_dataclass, replace
from typing import Any, Protocol, TypeVar

from tallyrun.definition.templates import TemplateError
from tallyrun.engine.events import StepEnded, StepStarted
from tallyrun.engine.limits import Bounds
from tallyrun.engine.masking import masked
from tallyrun.engine.session import Place, Session
from tallyrun.engine.workspace import Workspace
from tallyrun.errors import StepFailed, TallyrunError, UsageError
from tallyrun.runtimes.protocol import CallFailed, Pause
from tallyrun.store import views
from tallyrun.store.records import StepRecord

T = TypeVar("T")


class Job(Protocol):
    """A frozen dataclass that holds all of a piece of work's inputs, templates rendered."""

    def writes(self, workspace: Workspace) -> bool:
        """Whether it needs the workspace to itself."""

    async def run(self, session: Session, place: Place, earlier: StepRecord) -> StepRecord:
        """`earlier` has this job's path and key, and what an unfinished try at it left behind."""


async def perform(session: Session, place: Place, job: Job) -> StepRecord:
    # The clock and the cap decide whether work gets done, not what comes of it.
    key = digest(
        job, place.after, replace(place.limits, timeout=Bounds.timeout, items=Bounds.items)
    )
    stored = session.journal.step(place.path)
    if stored and "instead" in stored.details:  # see `note`
        details = {name: it for name, it in stored.details.items() if name != "instead"}
        session.journal.save(stored := replace(stored, details=details))
    earlier = stored if stored and stored.key == key else StepRecord("running")
    if earlier.final:
        session.emit(StepEnded(earlier, reused=True))
        return earlier
    earlier = replace(earlier, path=place.path, key=key, ended=None, error=None, notes=())
    writes = job.writes(place.workspace)
    async with place.workspace.writer if writes else nullcontext():
        earlier = replace(earlier, started=time.time())
        record = await _outcome(session, earlier, _attempt(session, place, job, earlier))
        if writes:
            record = await _outcome(session, record, place.workspace.settle(place.path, record))
        record = replace(record, key=key, final=record.outcome != "paused", started=earlier.started)
        synced = writes or "rounds" not in record.details  # else its stored calls give it again
        return _finish(session, place, masked(record, session.mask, place.path), synced=synced)


async def _attempt(session: Session, place: Place, job: Job, earlier: StepRecord) -> StepRecord:
    if session.crew:
        await session.crew.admit(place, job)
    await place.workspace.ready()
    if not earlier.details and (inherited := _inherit(session, place, earlier.key)):
        if inherited.final:
            await place.workspace.restore(inherited.details.get("commit"))
            return inherited
        earlier = replace(earlier, details=inherited.details)
    if not getattr(job, "runs_while_halted", False):
        session.check_halt()
    session.emit(StepStarted(place.path))
    return await job.run(session, place, earlier)


def _inherit(session: Session, place: Place, key: str) -> StepRecord | None:
    """The same work in the run that this one was made from, if it was done on the same files."""
    if not (ancestor := session.ancestor):
        return None
    with session.journal.lease.transaction(synced=False) as db:
        record = ancestor.step(db, place.path, key)
    if record is None or not record.final:
        return record
    # Set-up leaves files that no commit holds, so a new worktree needs it again.
    if "commit" in record.details and (
        record.details["base"] != place.workspace.head
        or record.details.get("untracked") != place.workspace.untracked
        or record.details.get("repeatable")
    ):
        return None
    if "ignored" in record.details:
        earlier_run = views.find_run(session.journal.lease.store, ancestor.run)
        if not place.workspace.inherit(record, earlier_run):
            return None
    with session.journal.lease.transaction(synced=False) as db:
        ancestor.copy_step(db, session.run.id, place.path)
    details = {**record.details, "reused": ancestor.run}
    return replace(record, details=details, ended=None)


async def _outcome(session: Session, so_far: StepRecord, work: Awaitable[StepRecord]) -> StepRecord:
    try:
        return await work
    except Pause as pause:
        session.pause(pause)
        return replace(so_far, outcome="paused", error=str(pause))
    except Exception as error:
        return replace(so_far, outcome="failed", error=blame(error))


def blame(error: Exception) -> str:
    """Why a step failed. What no step is to blame for, such as the store failing, is raised on."""
    if isinstance(error, StepFailed | CallFailed | UsageError | TemplateError):
        return str(error)
    if isinstance(error, TallyrunError | Pause):
        raise error
    # One step's surprise must not cancel the calls that its siblings are paying for.
    where = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"Unexpected {type(error).__name__}: {str(error)[:500]} ({where.filename}:{where.lineno}). "
        "If nothing in the pipeline explains it, report it as a fault in tallyrun."
    )


def note(session: Session, place: Place, record: StepRecord) -> StepRecord:
    """Store an outcome that every walk works out anew, such as a fan-out's or a blocked step's."""
    stored = session.journal.step(place.path)
    if stored and stored.key:  # a job's work from an earlier walk, which a later one may yet use
        record = replace(record, path=place.path)
        instead = {"instead": {"outcome": record.outcome, "error": record.error}}
        session.journal.save(replace(stored, details={**stored.details, **instead}))
        session.emit(StepEnded(record))
        return record
    if stored and stored.succeeded and stored.outcome == record.outcome:
        record = replace(record, started=stored.started, ended=stored.ended)
    return _finish(session, place, record, synced=False)


def _finish(session: Session, place: Place, record: StepRecord, *, synced: bool) -> StepRecord:
    now = time.time()
    record = replace(
        record, path=place.path, started=record.started or now, ended=record.ended or now
    )
    session.journal.save(record, synced=synced)
    session.emit(StepEnded(record))
    return record


def success(place: Place, value: Any, notes: Iterable[str] = (), **details: Any) -> StepRecord:
    """Complete, or degraded if there is anything to say."""
    noted = [f"{place.path}: {note}" for note in notes]
    return StepRecord("degraded" if noted else "complete", value, notes=noted, details=details)


def digest(*inputs: Any) -> str:
    return hashlib.sha256(json.dumps(inputs, default=_stated).encode()).hexdigest()[:32]


def _stated(it: Any) -> Any:
    """Defaults are left out, so that a field added in a later version changes no stored key."""
    if not is_dataclass(it):
        return str(it)
    compared = (f for f in fields(it) if f.compare)
    return {f.name: value for f in compared if (value := getattr(it, f.name)) != f.default}


async def together(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Run side by side. An error, such as the store failing, stops the rest and is passed on."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__
    return [task.result() for task in tasks]
