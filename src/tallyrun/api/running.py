"""Starting and resuming runs."""

import asyncio
import datetime
import math
import re
import secrets
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict, Unpack

from tallyrun import library, settings
from tallyrun.api import project
from tallyrun.api.history import open_store
from tallyrun.definition.inputs import bind_inputs
from tallyrun.definition.loader import Loaded, restore
from tallyrun.definition.model import Pipeline
from tallyrun.engine import outcomes, runner, scopes
from tallyrun.engine.events import Decider, Event, Notice, Watcher
from tallyrun.engine.git import GitFailed, repository
from tallyrun.engine.limits import RUN_USD
from tallyrun.engine.preflight import preflight
from tallyrun.engine.session import Session
from tallyrun.errors import UsageError
from tallyrun.report.folder import Folder
from tallyrun.report.result import Result, result_of
from tallyrun.runtimes import make_runtime
from tallyrun.runtimes.protocol import Runtime
from tallyrun.settings import Settings
from tallyrun.store import views
from tallyrun.store.database import Store
from tallyrun.store.journal import Journal
from tallyrun.store.leases import Lease
from tallyrun.store.records import RunRecord


class Options(TypedDict, total=False):
    usd: float | None  # the run's cap, earlier spend included
    runtime: str | None
    script: str | Path | None  # a file of answers; implies the script runtime
    wait: bool  # stay through a quota pause, and go on when it is over
    on_event: Watcher | None
    decide: Decider | None  # answers `approve` steps; without it they pause the run


class RunOptions(Options, total=False):
    date: datetime.date | str | None  # `run.date`; by default today
    out: str | Path | None  # the run's folder


class ResumeOptions(Options, total=False):
    redo: bool  # repeat a command or function that a crash cut off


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


async def arun(
    pipeline: str | Path, inputs: Mapping[str, Any] | None = None, **options: Unpack[RunOptions]
) -> Result:
    """Like `run`. Cancelling it pauses the run."""
    return await start(project.load(pipeline), inputs or {}, options)


async def start(loaded: Loaded, inputs: Mapping[str, Any], options: RunOptions) -> Result:
    chosen = _settings(Path.cwd(), options)
    record = _new_run(loaded, inputs, chosen, options)
    runtime = make_runtime(chosen)
    preflight(loaded.pipeline, runtime)
    for warning in loaded.warnings:
        _tell(options, Notice(str(warning)))
    if loaded.pipeline.worktree:
        try:
            await repository(Path(record.workspace))
        except GitFailed as error:
            raise UsageError(str(error)) from None
    _make_folder(Path(record.folder), chosen.home)
    with Store(chosen.home) as store, Lease(store) as lease:
        journal = Journal(lease, record.id)
        journal.create(record)
        result = await _drive(loaded.pipeline, journal, chosen, runtime, options)
    return await _wait_out_quota(result, options)


async def aresume(run: str = "last", **options: Unpack[ResumeOptions]) -> Result:
    """Like `resume`. Cancelling it pauses the run."""
    return await go_on(run, options)


async def go_on(run: str, options: ResumeOptions) -> Result:
    return await _wait_out_quota(await _resume(run, options), options)


async def _resume(run: str, options: ResumeOptions) -> Result:
    with open_store() as store:
        record = views.find_run(store, run)
        if record.outcome == "complete":
            result = result_of(store, record)
            folder = Folder(store, record)
            folder.open()
            folder.close(result)
            return result
        if not Path(record.workspace).is_dir():
            raise UsageError(f"The run's workspace {record.workspace} is gone. Put it back first.")
        as_before: Options = {"runtime": record.runtime, "script": record.options["script"]}
        changed = options.get("runtime") or options.get("script")
        chosen = _settings(Path(record.workspace), options if changed else as_before)
        pipeline = restore(dict(record.definition), library.FUNCTIONS)
        runtime = make_runtime(chosen)
        preflight(pipeline, runtime)
        cap = _cap(options.get("usd"), record.cap_usd)
        with Lease(store) as lease:
            journal = Journal(lease, record.id)
            kept = {**record.options, **_kept(chosen)}
            journal.claim(cap_usd=cap, runtime=chosen.runtime, options=kept)
            stored = views.steps_of(store, record.id)
            journal.reopen(list(outcomes.to_retry(pipeline, record.outcome, stored)))
            redo = options.get("redo", False)
            return await _drive(
                pipeline, journal, chosen, runtime, options, resumed=True, redo=redo
            )


async def _drive(
    pipeline: Pipeline,
    journal: Journal,
    chosen: Settings,
    runtime: Runtime,
    options: Options,
    *,
    resumed: bool = False,
    redo: bool = False,
) -> Result:
    store = journal.lease.store
    record = views.find_run(store, journal.run)
    folder = Folder(store, record)

    def emit(event: Event) -> None:
        folder.watch(event)
        _tell(options, event)

    def conclude() -> Result:
        result = result_of(store, views.find_run(store, record.id))
        folder.close(result)
        return result

    folder.open()
    session = Session(record, chosen, journal, runtime, emit, resumed, redo, options.get("decide"))
    try:
        await runner.drive(session, pipeline)
    except asyncio.CancelledError:
        conclude()
        raise
    return conclude()


async def _wait_out_quota(result: Result, options: Options) -> Result:
    while options.get("wait") and result.reason == "quota" and (until := result.resume_at):
        _tell(options, Notice(f"Waiting for the quota to reset, at {time.ctime(until)}."))
        # By the wall clock, which goes on while a laptop sleeps.
        while (left := until - time.time()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(min(left, 60))
        await asyncio.sleep(1)  # the provider's clock may be behind ours
        result = await _resume(
            result.run, {"on_event": options.get("on_event"), "decide": options.get("decide")}
        )
    return result


def _new_run(
    loaded: Loaded, inputs: Mapping[str, Any], chosen: Settings, options: RunOptions
) -> RunRecord:
    pipeline = loaded.pipeline
    name = re.sub(r"[^A-Za-z0-9]+", "-", pipeline.name).strip("-")[:40] or "run"
    id = f"{name}-{time.strftime('%Y%m%d')}-{secrets.token_hex(4)}"
    folder = Path(options.get("out") or chosen.home / "runs" / id).expanduser().resolve()
    day, bound = _date(options.get("date")), bind_inputs(pipeline, inputs)
    scope = {**bound, **scopes.builtins(id, day, str(folder))}
    stated = pipeline.limits.render(scope).usd
    if pipeline.concurrency:
        pipeline.concurrency.render(scope)  # a bad input shows now, not in the run
    return RunRecord(
        id=id,
        pipeline=pipeline.name,
        started=time.time(),
        cap_usd=_cap(options.get("usd"), RUN_USD if stated is None else stated),
        runtime=chosen.runtime,
        date=day,
        workspace=str(Path.cwd().resolve()),
        folder=str(folder),
        inputs=bound,
        definition=loaded.snapshot,
        options=_kept(chosen),
    )


def _settings(workspace: Path, options: Options) -> Settings:
    script = options.get("script")
    runtime = options.get("runtime") or (script and "script")
    if script and runtime != "script":
        raise UsageError(f"A script is for the script runtime, not '{runtime}'. Give only one.")
    return settings.load(workspace, runtime=runtime, script=script and Path(script).absolute())


def _kept(chosen: Settings) -> dict[str, Any]:
    """The choices that a resume repeats."""
    return {"script": str(chosen.script) if chosen.runtime == "script" else None}


def _cap(given: float | None, default: float) -> float:
    if given is not None and not (math.isfinite(given) and given >= 0):
        raise UsageError(f"The cap must be a number of dollars, not {given}. Try `--usd 5`.")
    return default if given is None else given


def _date(given: datetime.date | str | None) -> str:
    try:
        return (
            datetime.datetime.fromisoformat(str(given or datetime.date.today())).date().isoformat()
        )
    except ValueError:
        raise UsageError(f"'{given}' is not a date. Write it as YYYY-MM-DD.") from None


def _make_folder(folder: Path, home: Path) -> None:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot make {error.filename}: {error.strerror}. Mend that, or choose another folder "
            "with --out or TALLYRUN_HOME."
        ) from None


def _tell(options: Options, event: Event) -> None:
    if watcher := options.get("on_event"):
        watcher(event)


def _refuse_running_loop(instead: str) -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return
    raise UsageError(f"An event loop is already running. Use `await tallyrun.{instead}(...)`.")
