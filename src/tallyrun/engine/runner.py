"""A run from start to end: keep the lease alive, run the pipeline, store the outcome."""

import asyncio
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from tallyrun.definition.model import Pipeline
from tallyrun.definition.run_files import ARTIFACTS
from tallyrun.engine.events import RunStarted
from tallyrun.engine.executor import Executor
from tallyrun.engine.frame import Frame
from tallyrun.engine.interpreter import Interpreter
from tallyrun.engine.jobs.perform import gather_or_cancel
from tallyrun.engine.limits.ledger import Cap
from tallyrun.engine.outcomes import success
from tallyrun.engine.state import RunState
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.errors import StepFailed
from tallyrun.notes import Paused, Shortfall
from tallyrun.runtimes.protocol import Pause
from tallyrun.store import leases
from tallyrun.store.journal import CANCELLED
from tallyrun.store.records import StepRecord


async def drive(executor: Executor, pipeline: Pipeline) -> None:
    """Take a run as far as it can go. Cancelling this pauses it."""
    state = executor.state
    state.emit(RunStarted(state.run))
    finished = asyncio.Event()
    try:
        await gather_or_cancel([_run(executor, pipeline, finished), _heartbeat(state, finished)])
    except Pause as cancelled:
        state.pauses.insert(0, cancelled)
        _record(state, StepRecord("paused"))
    except asyncio.CancelledError:
        state.pauses.insert(0, Pause("interrupted", "Interrupted. Finished work is kept."))
        _record(state, StepRecord("paused"))
        raise


async def _run(executor: Executor, pipeline: Pipeline, finished: asyncio.Event) -> None:
    state, run = executor.state, executor.state.run
    frame = Frame(executor, "", Workspace(Path(run.workspace)), (Cap("run", run.id, run.cap_usd),))
    if pipeline.uses_artifacts:
        state.artifacts = state.folder / ARTIFACTS
        state.artifacts.mkdir(parents=True, exist_ok=True)
    state.protected.add(pipeline, frame.workspace.path, run.definition.get("files", ()))
    try:
        untrusted = run.options.get("untrusted", ())
        interpreter = Interpreter(state, pipeline, run.inputs, frame, untrusted=untrusted)
        record = await executor.run(pipeline, interpreter.run)
    except Pause as pause:
        state.pause(pause)
        record = StepRecord("paused")
    except StepFailed as error:
        record = StepRecord("failed", notes=[Shortfall("", str(error))])
    finally:
        try:
            await executor.functions.close()
        finally:
            unused = await executor.agents.runtime.close()
    # A runtime that saw only a part of the run cannot tell which scripted answers went unused.
    whole = record.succeeded and executor.makes_every_call and not (state.resumed or state.ancestor)
    if whole:
        record = success(record.value, [*record.notes, *(Shortfall("", it) for it in unused)])
    _record(state, record)
    finished.set()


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


def _record(state: RunState, record: StepRecord) -> None:
    paused = record.outcome == "paused"
    first = state.pauses[0] if paused else None
    # One line for each reason: five agents that meet the same cap have one thing to say.
    why = {pause.reason: Paused("", str(pause)) for pause in reversed(state.pauses) if paused}
    state.journal.update(
        outcome=record.outcome,
        reason=first and first.reason,
        resume_at=first and first.until,
        notes=[*reversed(why.values()), *record.notes, *state.notes],
        result=record.value,
        ended=time.time(),
        lease=None,
    )
