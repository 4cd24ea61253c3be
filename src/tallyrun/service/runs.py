"""The Python API: run, resume, revise, approve and reject."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from tallyrun.engine.events import Decision, Notice
from tallyrun.errors import TallyrunError, UsageError, suggest
from tallyrun.report.result import Result
from tallyrun.service import approvals, batches, cluster_runs, history, project
from tallyrun.service.options import WAITED, Options, ResumeOptions, ReviseOptions, RunOptions, tell
from tallyrun.service.resume import resume_run
from tallyrun.service.revise import revise_run
from tallyrun.service.start import start_run
from tallyrun.store import queries
from tallyrun.store.journal import Taken


def run(
    pipeline: str | Path, inputs: Mapping[str, Any] | None = None, **options: Unpack[RunOptions]
) -> Result:
    """Run a pipeline. A mistake raises UsageError; how the run went is in the Result."""
    _refuse_running_loop("arun")
    return asyncio.run(arun(pipeline, inputs, **options))


def resume(run: str = "last", **options: Unpack[ResumeOptions]) -> Result:
    """Go on with a paused run, or retry what a failed or degraded one lacks."""
    _refuse_running_loop("aresume")
    return asyncio.run(aresume(run, **options))


def revise(run: str, comment: str, **options: Unpack[ReviseOptions]) -> Result:
    """Make a new run in which an agent acts on a comment, and only what follows is done again."""
    _refuse_running_loop("arevise")
    return asyncio.run(arevise(run, comment, **options))


async def arun(
    pipeline: str | Path, inputs: Mapping[str, Any] | None = None, **options: Unpack[RunOptions]
) -> Result:
    """Like `run`. Cancelling it pauses the run."""
    _refuse_unknown(options, RunOptions)
    workspace = Path(options.get("workspace") or ".").expanduser().resolve()
    result = await start_run(project.load(pipeline, workspace), inputs or {}, options)
    return await wait_for_quota(result, options)


async def aresume(run: str = "last", **options: Unpack[ResumeOptions]) -> Result:
    """Like `resume`. Cancelling it pauses the run."""
    _refuse_unknown(options, ResumeOptions)
    return await wait_for_quota(await resume_run(run, options), options)


async def arevise(run: str, comment: str, **options: Unpack[ReviseOptions]) -> Result:
    """Like `revise`. Cancelling it pauses the new run."""
    _refuse_unknown(options, ReviseOptions)
    return await wait_for_quota(await revise_run(run, comment, options), options)


def approve(
    run: str = "last", step: str | None = None, comment: str = "", **options: Unpack[ResumeOptions]
) -> Result:
    """Approve the text that a run is showing, and go on with the run."""
    return _decide(run, step, Decision(True, comment), options)


def reject(
    run: str = "last", step: str | None = None, comment: str = "", **options: Unpack[ResumeOptions]
) -> Result:
    """Reject it. A draft goes back to its agent if there is a comment; otherwise the step fails."""
    return _decide(run, step, Decision(False, comment), options)


def _decide(run: str, step: str | None, decision: Decision, options: ResumeOptions) -> Result:
    _refuse_running_loop("aresume")
    _refuse_unknown(options, ResumeOptions)
    run, _ = approvals.record(run, decision, step)
    return asyncio.run(resume_after_decision(run, **options))


async def resume_after_decision(run: str, **options: Unpack[ResumeOptions]) -> Result:
    """If another process is driving the run, that one acts on the decision instead."""
    try:
        return await wait_for_quota(await resume_run(run, options, only_if_paused=True), options)
    except Taken:
        tell(options, Notice("Your decision is stored. The process that has the run acts on it."))
        return history.show(run)
    except UsageError as error:
        with suppress(TallyrunError), history.open_store() as store:  # for the report and the log
            history.write_folder(store, queries.find_run(store, run))
        raise UsageError(f"Your decision is stored, but the run cannot go on. {error}") from None


async def wait_for_quota(result: Result, options: Options) -> Result:
    """With the option `wait`, resume the run each time its quota, an outage or a batch allows."""
    while options.get("wait") and result.reason in WAITED and (until := result.resume_at):
        tell(options, Notice(f"Waiting for {WAITED[result.reason]}, until {time.ctime(until)}."))
        if followed := await cluster_runs.follow_if_on_cluster(result.run, options):
            return followed
        now = await _sleep_until(result, until)
        if (
            result.reason == "batch"
            and (now := await _look_at_batch(now, until)).resume_at != until
        ):
            result = now
            continue
        if now.resume_at != until:  # cancelled or resumed
            return now
        again: ResumeOptions = {
            "on_event": options.get("on_event"),
            "decide": options.get("decide"),
        }
        result = await resume_run(result.run, again)
    return result


async def _sleep_until(result: Result, until: float) -> Result:
    """Wall-clock time, which passes while a laptop sleeps. The provider's clock may be slower."""
    while result.resume_at == until and (left := until + 1 - time.time()) > 0:
        await asyncio.sleep(min(left, 10))
        result = history.show(result.run)
    return result


async def _look_at_batch(result: Result, until: float) -> Result:
    """The run keeps its `resume_at` only if it is ours to resume. `tick` may be looking too."""
    if result.resume_at == until:
        with history.open_store() as store:
            await batches.still_waiting(store, result.run)
    while (result := history.show(result.run)).outcome == "running":  # noqa: ASYNC110
        await asyncio.sleep(1)
    return result


def _refuse_unknown(options: Mapping[str, object], kind: type) -> None:
    """A misspelt `usd` must not leave a run with a higher cap than was meant."""
    for name in options.keys() - kind.__annotations__.keys():
        raise TypeError(f"Unknown option '{name}'. {suggest(name, kind.__annotations__)}")


def _refuse_running_loop(instead: str) -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return
    raise UsageError(f"An event loop is already running. Use `await tallyrun.{instead}(...)`.")
