"""A run from start to end: keep the lease alive, walk the pipeline, store the honest outcome."""

import asyncio
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from tallyrun.definition.model import Pipeline
from tallyrun.engine.events import RunStarted
from tallyrun.engine.interpreter import Interpreter
from tallyrun.engine.jobs.perform import gather_or_cancel
from tallyrun.engine.limits.ledger import Cap
from tallyrun.engine.preflight import agent_steps, require_secrets
from tallyrun.engine.state import Frame, RunState
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.errors import StepFailed, UsageError
from tallyrun.runtimes.protocol import Pause
from tallyrun.store import leases
from tallyrun.store.journal import CANCELLED
from tallyrun.store.machines import has_workspace
from tallyrun.store.records import StepRecord


async def drive(state: RunState, pipeline: Pipeline) -> None:
    """Take a run as far as it can go. Cancelling this pauses it."""
    state.emit(RunStarted(state.run))
    finished = asyncio.Event()
    try:
        await gather_or_cancel([_walk(state, pipeline, finished), _heartbeat(state, finished)])
    except Pause as cancelled:
        state.pauses.insert(0, cancelled)
        _record(state, StepRecord("paused"))
    except asyncio.CancelledError:
        state.pauses.insert(0, Pause("interrupted", "Interrupted. Finished work is kept."))
        _record(state, StepRecord("paused"))
        raise


async def _walk(state: RunState, pipeline: Pipeline, finished: asyncio.Event) -> None:
    run = state.run
    frame = Frame("", Workspace(Path(run.workspace)), (Cap("run", run.id, run.cap_usd),))
    state.protected.add(pipeline, frame.workspace.path, run.definition.get("files", ()))
    try:
        if state.executor:
            _check_worker(state, pipeline)
        if any(agent_steps(pipeline)) and not state.executor:  # whose workers pay for themselves
            await state.find_payer()
        untrusted = run.options.get("untrusted", ())
        walk = Interpreter(state, pipeline, run.inputs, frame, untrusted=untrusted).run()
        record = await (state.executor.oversee(walk) if state.executor else walk)
    except Pause as pause:
        state.pause(pause)
        record = StepRecord("paused")
    except StepFailed as error:
        record = StepRecord("failed", notes=[str(error)])
    finally:
        try:
            await state.functions.close()
        finally:
            remarks = await state.runtime.close()
    # A runtime that saw only a part of the run cannot tell which scripted answers went unused.
    whole = record.succeeded and not (state.resumed or state.ancestor or state.executor)
    _record(state, record, *(remarks if whole else ()))
    finished.set()


def _check_worker(state: RunState, pipeline: Pipeline) -> None:
    """Commands run where the workspace is, with the variables of the worker there."""
    store, run = state.journal.lease.store, state.run
    if has_workspace(store, run.machine, run.workspace):
        try:
            require_secrets(pipeline)
        except UsageError as error:
            raise Pause("login", f"On {store.machine}: {error}") from None


async def _heartbeat(state: RunState, finished: asyncio.Event) -> None:
    """Losing the lease, or being cancelled from elsewhere, raises here and so stops the agents."""
    for second in count(1):
        with suppress(TimeoutError):
            await asyncio.wait_for(finished.wait(), 1)
        if finished.is_set():
            return
        if state.journal.stop_asked():
            raise Pause("interrupted", CANCELLED)
        if second % (leases.SECONDS // 4) == 0:
            state.journal.lease.renew()


def _record(state: RunState, record: StepRecord, *remarks: str) -> None:
    paused = record.outcome == "paused"
    first = state.pauses[0] if paused else None
    # One line for each reason: five agents that meet the same cap have one thing to say.
    why = {pause.reason: str(pause) for pause in reversed(state.pauses) if paused}
    state.journal.update(
        outcome="degraded" if record.outcome == "complete" and remarks else record.outcome,
        reason=first and first.reason,
        resume_at=first and first.until,
        notes=[*reversed(why.values()), *record.notes, *remarks, *state.remarks],
        result=record.value,
        ended=time.time(),
        lease=None,
    )
