"""A run from start to end: keep the lease alive, run the pipeline, store the outcome."""

import asyncio
import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from tallyrun.definition.model import Pipeline
from tallyrun.definition.run_files import ARTIFACTS
from tallyrun.engine.events import Notice
from tallyrun.engine.executor import Executor
from tallyrun.engine.frame import Frame
from tallyrun.engine.interpreter import Interpreter
from tallyrun.engine.jobs.perform import gather_or_cancel
from tallyrun.engine.limits.advice import enough_to_finish
from tallyrun.engine.limits.ledger import Cap
from tallyrun.engine.outcomes import success
from tallyrun.engine.state import RunState
from tallyrun.engine.template_names import builtins
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.errors import StepFailed
from tallyrun.notes import Paused, Shortfall
from tallyrun.runtimes.protocol import Pause
from tallyrun.store import leases
from tallyrun.store.journal import CANCELLED
from tallyrun.store.records import RunRecord, StepRecord
from tallyrun.util.processes import is_ctrl_c

# How long requests in flight may take to end, unless a person is there to press Ctrl-C again.
# Container runtimes kill a process ten seconds after SIGTERM.
DRAIN_SECONDS = 8


async def drive(executor: Executor, pipeline: Pipeline) -> None:
    """Take a run as far as it can go.

    Cancelling this pauses the run once its requests in flight have ended. Cancelling it a second
    time pauses it at once.
    """
    finished = asyncio.Event()
    parts = [_run(executor, pipeline, finished), _heartbeat(executor.state, finished)]
    work = asyncio.create_task(gather_or_cancel(parts))
    stop = None
    try:
        if stop := await _reason_to_stop(executor.state, pipeline, work):
            await drain(executor, stop)
    except asyncio.CancelledError as cancelled:
        if not stop:
            stop = Pause("interrupted", "Interrupted. Finished work is kept.")
            await drain(executor, stop, None if is_ctrl_c(cancelled) else DRAIN_SECONDS)
        raise
    finally:
        work.cancel()
        with suppress(asyncio.CancelledError):
            await work
        if stop and not finished.is_set():
            _record(executor.state, pipeline, StepRecord("paused"))


async def _reason_to_stop(
    state: RunState, pipeline: Pipeline, work: asyncio.Task[Any]
) -> Pause | None:
    """Wait until the work ends, somebody cancels the run, or its time is up."""
    seconds = run_timeout(pipeline, state.run)
    deadline = time.monotonic() + seconds
    while not work.done():
        if state.journal.stop_asked():
            return Pause("interrupted", CANCELLED)
        if time.monotonic() >= deadline:
            return Pause(
                "timeout",
                f"The run reached its `timeout` of {seconds:g} s. A resume gets as much again.",
            )
        await asyncio.wait([work], timeout=1)
    return None


def run_timeout(pipeline: Pipeline, run: RunRecord) -> float:
    scope = {**run.inputs, **builtins(run.id, run.date, run.folder)}
    return pipeline.timeout.render(scope) if pipeline.timeout else math.inf


async def drain(executor: Executor, stop: Pause, seconds: float | None = DRAIN_SECONDS) -> None:
    """Start nothing new, and wait for the requests in flight.

    One that is cut off loses its answer, and is booked at its worst case.
    """
    state, ledger = executor.state, executor.agents.ledger
    state.pauses.insert(0, stop)
    if ledger.holders:
        how = f"for up to {seconds} s" if seconds else "(Ctrl-C again stops at once)"
        state.emit(Notice(f"Stopping. Waiting for requests in flight {how}."))
    with suppress(TimeoutError):
        # In a task of its own: early Python 3.11 has no working timeouts in a cancelled task.
        await asyncio.wait_for(asyncio.create_task(ledger.drain(stop)), seconds)


async def _run(executor: Executor, pipeline: Pipeline, finished: asyncio.Event) -> None:
    state, run = executor.state, executor.state.run
    frame = Frame(executor, "", Workspace(Path(run.workspace)), (Cap("run", run.id, run.cap_usd),))
    if pipeline.uses_artifacts or state.run.options.get("uploads"):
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
            unused = await executor.agents.runtimes.close()
    # A runtime that saw only a part of the run cannot tell which scripted answers went unused.
    whole = record.succeeded and executor.makes_every_call and not (state.resumed or state.ancestor)
    if whole:
        record = success(record.value, [*record.notes, *(Shortfall("", it) for it in unused)])
    _record(state, pipeline, record)
    finished.set()


async def _heartbeat(state: RunState, finished: asyncio.Event) -> None:
    """Losing the lease raises here, and so stops the agents."""
    while True:
        with suppress(TimeoutError):
            await asyncio.wait_for(finished.wait(), leases.SECONDS / 4)
            return
        state.journal.lease.renew()


def _record(state: RunState, pipeline: Pipeline, record: StepRecord) -> None:
    pauses = state.pauses if record.outcome == "paused" else []
    first = pauses[0] if pauses else None
    # One line for each reason: five agents that meet the same cap have one thing to say.
    why = {pause.reason: pause for pause in reversed(pauses)}
    told = [_explained(it, state, pipeline) for it in reversed(why.values())]
    state.journal.update(
        outcome=record.outcome,
        reason=first and first.reason,
        resume_at=first and first.until,
        notes=[*told, *record.notes, *state.notes],
        result=record.value,
        ended=time.time(),
        lease=None,
    )


def _explained(pause: Pause, state: RunState, pipeline: Pipeline) -> Paused:
    """Only now, with every step ended or paused, is it known how much work is left."""
    if pause.hold is None:
        return Paused("", str(pause), pause.cause)
    usd = enough_to_finish(state.journal.lease.store, state.run, pipeline, pause.hold)
    text = (
        f"{pause} Judging by its work so far, this is enough to finish: "
        f"`tallyrun resume {state.run.id} --usd {usd:.2f}`."
    )
    return Paused("", text, str(pause), usd)
