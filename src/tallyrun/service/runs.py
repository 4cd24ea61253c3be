"""Running and resuming, from Python."""

import asyncio
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from tallyrun.definition.loader import Loaded
from tallyrun.engine.events import Notice
from tallyrun.errors import UsageError, suggest
from tallyrun.report.result import Result
from tallyrun.service import cluster_runs, history, project
from tallyrun.service.options import Options, ResumeOptions, RunOptions, tell
from tallyrun.service.resume import take_up
from tallyrun.service.start import begin


def run(
    pipeline: str | Path, inputs: Mapping[str, Any] | None = None, **options: Unpack[RunOptions]
) -> Result:
    """Run a pipeline. A mistake raises UsageError; how the run went is in the Result."""
    refuse_running_loop("arun")
    return asyncio.run(arun(pipeline, inputs, **options))


def resume(run: str = "last", **options: Unpack[ResumeOptions]) -> Result:
    """Go on with a paused run, or retry what a failed or degraded one lacks."""
    refuse_running_loop("aresume")
    return asyncio.run(aresume(run, **options))


async def arun(
    pipeline: str | Path, inputs: Mapping[str, Any] | None = None, **options: Unpack[RunOptions]
) -> Result:
    """Like `run`. Cancelling it pauses the run."""
    refuse_unknown(options, RunOptions)
    workspace = Path(options.get("workspace") or ".").resolve()
    return await start(project.load(pipeline, workspace), inputs or {}, options)


async def aresume(run: str = "last", **options: Unpack[ResumeOptions]) -> Result:
    """Like `resume`. Cancelling it pauses the run."""
    refuse_unknown(options, ResumeOptions)
    return await go_on(run, options)


async def start(loaded: Loaded, inputs: Mapping[str, Any], options: RunOptions) -> Result:
    return await _wait_out_quota(await begin(loaded, inputs, options), options)


async def go_on(run: str, options: ResumeOptions, *, only_if_paused: bool = False) -> Result:
    result = await take_up(run, options, only_if_paused=only_if_paused)
    return await _wait_out_quota(result, options)


async def _wait_out_quota(result: Result, options: Options) -> Result:
    while options.get("wait") and result.reason == "quota" and (until := result.resume_at):
        tell(options, Notice(f"Waiting for the quota to reset, at {time.ctime(until)}."))
        if followed := await cluster_runs.follow_if_on_cluster(result.run, options):
            return followed
        # By the wall clock, which goes on while a laptop sleeps. The provider's may be behind it.
        while (left := until + 1 - time.time()) > 0:
            await asyncio.sleep(min(left, 10))
            if (now := history.show(result.run)).resume_at != until:  # cancelled, or taken up
                return now
        again: ResumeOptions = {
            "on_event": options.get("on_event"),
            "decide": options.get("decide"),
        }
        result = await take_up(result.run, again)
    return result


def refuse_unknown(options: Mapping[str, object], kind: type) -> None:
    """A misspelt `usd` must not leave a run with a higher cap than was meant."""
    for name in options.keys() - kind.__annotations__.keys():
        raise TypeError(f"Unknown option '{name}'. {suggest(name, kind.__annotations__)}")


def refuse_running_loop(instead: str) -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return
    raise UsageError(f"An event loop is already running. Use `await tallyrun.{instead}(...)`.")
