"""Resuming a stored run: as it was, or as a new run from the edited files."""

from pathlib import Path
from typing import TypeVar, cast

from tallyrun import library
from tallyrun.definition.loader import restore
from tallyrun.engine import outcomes
from tallyrun.engine.placement import is_estimated
from tallyrun.engine.preflight import require_secrets
from tallyrun.errors import UsageError, suggest
from tallyrun.report.result import Result
from tallyrun.report.wording import cents
from tallyrun.runtimes import is_scripted
from tallyrun.service import batches, cluster_runs, project
from tallyrun.service import options as choices
from tallyrun.service.driver import Driver
from tallyrun.service.history import open_store, write_folder
from tallyrun.service.options import Options, ResumeOptions, RunOptions
from tallyrun.service.start import start_run
from tallyrun.store import queries
from tallyrun.store.database import Store, has_workspace
from tallyrun.store.journal import PAUSED, Ancestor, Journal, Taken
from tallyrun.store.leases import Lease
from tallyrun.store.records import RunRecord, StoredOptions
from tallyrun.util import money

Given = TypeVar("Given", bound=Options)


async def resume_run(run: str, options: ResumeOptions, *, only_if_paused: bool = False) -> Result:
    """With `only_if_paused`, Taken is raised for a run that another process runs or has ended."""
    with open_store() as store:
        record = queries.find_run(store, run)
        step = options.get("from_step")
        if only_if_paused and record.outcome != "paused":
            raise Taken(f"{record.id} is {record.outcome}.")
        if record.outcome == "complete" and not step:
            if options.get("for_real") and record.trial:
                raise UsageError(
                    f"{record.id} is complete, so no step is left to do for real. Add --from with "
                    "the step that sends or remembers."
                )
            return write_folder(store, record)
        if options.get("detach") and not record.cluster:
            raise UsageError(f"{record.id} was not started with --cluster. Leave out --detach.")
        if here := has_workspace(store, record.machine, record.workspace):
            options = with_runtime_of(record, options)
        elif step or not record.cluster:
            raise _no_workspace(store, record)
        if step:
            return await _rerun_from(store, record, step, options)
        return await _continue(store, record, options, here, only_if_paused)


def _no_workspace(store: Store, record: RunRecord) -> UsageError:
    if record.machine == store.machine:
        return UsageError(f"The run's workspace {record.workspace} is gone. Put it back first.")
    return UsageError(
        f"The run's workspace is on {record.machine}, so do this there. If this is that machine "
        f"under a new name, set TALLYRUN_MACHINE={record.machine}."
    )


async def _continue(
    store: Store, record: RunRecord, options: ResumeOptions, here: bool, only_if_paused: bool
) -> Result:
    cap = _new_cap(store, record, options)
    pipeline = restore(dict(record.definition), library.FUNCTIONS)
    driver = chosen = None
    runtime, kept = record.runtime, {**record.options, "scripted": record.scripted}
    if options.get("for_real"):
        kept["for_real"] = True
    plan = batches.plan(options.get("batch"), options.get("by"), record.options.get("batch"))
    kept["batch"] = None if record.cluster else plan
    if here or options.get("runtime") or options.get("script"):
        project_file = here and pipeline.project_settings
        chosen = choices.settings_for(Path(record.workspace), options, project_file)
        runtime, kept["script"] = chosen.runtime, choices.script_of(chosen)
        kept["scripted_runtime"] = is_scripted(runtime)
        if is_estimated(pipeline, record.inputs, runtime):
            kept["estimated"] = True
        if here and not options.get("detach"):
            require_secrets(pipeline)
            driver = Driver(pipeline, chosen, options, Path(record.workspace), record.inputs)
            driver.check_batches(plan, record.cluster)
    if record.cluster:
        kept["order"] = cluster_runs.settings_for_resume(
            store, record, chosen, options, bool(driver)
        )
    if not driver:
        await cluster_runs.ask_before_handover(store, record.id, options)
    if record.outcome == "degraded":
        kept["limit"] = None  # so that the items that --limit left out are run too
    with Lease(store) as lease:
        journal = Journal(lease, record.id)
        journal.claim(*[PAUSED] * only_if_paused, cap_usd=cap, runtime=runtime, options=kept)
        stored = queries.steps_of(store, record.id)
        journal.reopen(list(outcomes.to_retry(pipeline, record.outcome, stored)))
        if driver:
            return await driver.drive(journal, resumed=True, redo=options.get("redo", False))
    return await cluster_runs.leave_to_workers(store, record.id, options)


def _new_cap(store: Store, record: RunRecord, options: Options) -> float:
    cap = choices.cap(options, record.cap_usd)
    spent = sum(it.usd for it in queries.spend_by(store, "run", run=record.id).values())
    if options.get("usd") is not None and cap < round(spent, 9):
        raise UsageError(
            f"The cap is the total for the whole run, which has already spent {cents(spent)}. "
            f"Give more than that, not {money.exact(cap)}."
        )
    return cap


async def _rerun_from(store: Store, record: RunRecord, step: str, options: Options) -> Result:
    require_stopped(store, record)
    loaded = project.load(record.definition["root"], Path(record.workspace))
    known = [*loaded.pipeline.steps, *(it.path for it in queries.steps_of(store, record.id))]
    if step not in known:
        raise UsageError(f"There is no step '{step}'. {suggest(step, known)}")
    given = loaded.pipeline.inputs.keys() & record.options["given"]  # defaults may be edited too
    inputs = {name: record.inputs[name] for name in given}
    stored: StoredOptions = {"scripted": record.scripted}
    if comments := record.options.get("comments"):
        stored["comments"] = comments
    same = options_like(record, options)
    return await start_run(loaded, inputs, same, Ancestor(record.id, step), stored)


def require_stopped(store: Store, record: RunRecord) -> None:
    """A new run can be made only from one that has stopped, and where its workspace is."""
    if record.outcome == "running":
        raise UsageError(f"{record.id} is still running.").with_command(
            "Wait for it, or `tallyrun cancel` it."
        )
    if not has_workspace(store, record.machine, record.workspace):
        raise _no_workspace(store, record)


def with_runtime_of(record: RunRecord, options: Given) -> Given:
    if options.get("runtime") or options.get("script"):
        return options
    same = {**options, "runtime": record.runtime, "script": record.options["script"]}
    return cast(Given, same)


def options_like(record: RunRecord, options: Options) -> RunOptions:
    """For a new run that is made from this one."""
    same: RunOptions = {
        "date": record.date,
        "workspace": record.workspace,
        "limit": record.options.get("limit"),
        "rotation": record.options.get("rotation"),
        "cluster": record.cluster,
        "untrusted": record.options.get("untrusted", []),
        "uploads": {name: record.inputs[name] for name in record.options.get("uploads", ())},
    }
    same["usd"] = choices.cap(options, record.cap_usd)
    for name in ("runtime", "script", "for_real", "batch", "by", "detach", "on_event", "decide"):
        same[name] = options.get(name)  # type: ignore[typeddict-item]
    return same
