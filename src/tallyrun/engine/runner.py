"""A run from start to end: keep the lease alive, walk the pipeline, store the honest outcome."""

import asyncio
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from tallyrun.definition.model import Pipeline
from tallyrun.engine.events import RunStarted
from tallyrun.engine.interpreter import Walk
from tallyrun.engine.jobs import together
from tallyrun.engine.ledger import Cap
from tallyrun.engine.preflight import agent_steps, require_secrets
from tallyrun.engine.session import Place, Session
from tallyrun.engine.workspace import Workspace
from tallyrun.errors import StepFailed, UsageError
from tallyrun.runtimes.protocol import Pause
from tallyrun.store import leases
from tallyrun.store.journal import CANCELLED
from tallyrun.store.machines import has_workspace
from tallyrun.store.records import StepRecord


async def drive(session: Session, pipeline: Pipeline) -> None:
    """Take a run as far as it can go. Cancelling this pauses it."""
    session.emit(RunStarted(session.run))
    finished = asyncio.Event()
    try:
        await together([_walk(session, pipeline, finished), _heartbeat(session, finished)])
    except Pause as cancelled:
        session.pauses.insert(0, cancelled)
        _record(session, StepRecord("paused"))
    except asyncio.CancelledError:
        session.pauses.insert(0, Pause("interrupted", "Interrupted. Finished work is kept."))
        _record(session, StepRecord("paused"))
        raise


async def _walk(session: Session, pipeline: Pipeline, finished: asyncio.Event) -> None:
    run = session.run
    place = Place("", Workspace(Path(run.workspace)), (Cap("run", run.id, run.cap_usd),))
    try:
        if session.crew:
            _check_worker(session, pipeline)
        if any(agent_steps(pipeline)) and not session.crew:  # whose workers pay for themselves
            await session.find_payer()
        untrusted = run.options.get("untrusted", ())
        walk = Walk(session, pipeline, run.inputs, place, untrusted=untrusted).run()
        record = await (session.crew.oversee(walk) if session.crew else walk)
    except Pause as pause:
        session.pause(pause)
        record = StepRecord("paused")
    except StepFailed as error:
        record = StepRecord("failed", notes=[str(error)])
    finally:
        try:
            await session.functions.close()
        finally:
            remarks = await session.runtime.close()
    # A runtime that saw only a part of the run cannot tell which scripted answers went unused.
    whole = record.succeeded and not (session.resumed or session.ancestor or session.crew)
    _record(session, record, *(remarks if whole else ()))
    finished.set()


def _check_worker(session: Session, pipeline: Pipeline) -> None:
    """Commands run where the workspace is, with the variables of the worker there."""
    store, run = session.journal.lease.store, session.run
    if has_workspace(store, run.machine, run.workspace):
        try:
            require_secrets(pipeline)
        except UsageError as error:
            raise Pause("login", f"On {store.machine}: {error}") from None


async def _heartbeat(session: Session, finished: asyncio.Event) -> None:
    """Losing the lease, or being cancelled from elsewhere, raises here and so stops the agents."""
    for second in count(1):
        with suppress(TimeoutError):
            await asyncio.wait_for(finished.wait(), 1)
        if finished.is_set():
            return
        if session.journal.stop_asked():
            raise Pause("interrupted", CANCELLED)
        if second % (leases.SECONDS // 4) == 0:
            session.journal.lease.renew()


def _record(session: Session, record: StepRecord, *remarks: str) -> None:
    paused = record.outcome == "paused"
    first = session.pauses[0] if paused else None
    # One line for each reason: five agents that meet the same cap have one thing to say.
    why = {pause.reason: str(pause) for pause in reversed(session.pauses) if paused}
    session.journal.update(
        outcome="degraded" if record.outcome == "complete" and remarks else record.outcome,
        reason=first and first.reason,
        resume_at=first and first.until,
        notes=[*reversed(why.values()), *record.notes, *remarks, *session.remarks],
        result=record.value,
        ended=time.time(),
        lease=None,
    )
