"""Going on with a stored run: as it was, or as a new run from edited files."""

from pathlib import Path

from tallyrun import library
from tallyrun.api import options as choices
from tallyrun.api import project
from tallyrun.api.driving import Driver
from tallyrun.api.history import open_store
from tallyrun.api.options import Options, ResumeOptions, RunOptions
from tallyrun.api.starting import begin
from tallyrun.definition.loader import restore
from tallyrun.engine import outcomes
from tallyrun.errors import UsageError, suggest
from tallyrun.report.folder import Folder
from tallyrun.report.result import Result, result_of
from tallyrun.store import views
from tallyrun.store.ancestry import Ancestor
from tallyrun.store.database import Store
from tallyrun.store.journal import Journal
from tallyrun.store.leases import Lease
from tallyrun.store.records import RunRecord


async def take_up(run: str, options: ResumeOptions) -> Result:
    with open_store() as store:
        record = views.find_run(store, run)
        step = options.get("from_step")
        if record.outcome == "complete" and not step:
            return _write_folder(store, record)
        if not Path(record.workspace).is_dir():
            raise UsageError(f"The run's workspace {record.workspace} is gone. Put it back first.")
        if not (options.get("runtime") or options.get("script")):
            options = {**options, "runtime": record.runtime, "script": record.options["script"]}
        if step:
            return await _branch_off(store, record, step, options)
        return await _continue(store, record, options)


async def _continue(store: Store, record: RunRecord, options: ResumeOptions) -> Result:
    pipeline = restore(dict(record.definition), library.FUNCTIONS)
    chosen = choices.settings_for(Path(record.workspace), options, pipeline.project_settings)
    driver = Driver(pipeline, chosen, options)
    kept = {**record.options, "script": choices.script_of(chosen)}
    if record.outcome == "degraded":
        kept["limit"] = None  # the items left out are part of what it lacks
    cap = choices.cap(options, record.cap_usd)
    with Lease(store) as lease:
        journal = Journal(lease, record.id)
        journal.claim(cap_usd=cap, runtime=chosen.runtime, options=kept)
        stored = views.steps_of(store, record.id)
        journal.reopen(list(outcomes.to_retry(driver.pipeline, record.outcome, stored)))
        return await driver.drive(journal, resumed=True, redo=options.get("redo", False))


async def _branch_off(store: Store, record: RunRecord, step: str, options: Options) -> Result:
    if record.outcome == "running":
        raise UsageError(f"{record.id} is still running. Wait for it, or `tallyrun cancel` it.")
    loaded = project.load(record.definition["root"], Path(record.workspace))
    known = [*loaded.pipeline.steps, *(it.path for it in views.steps_of(store, record.id))]
    if step not in known:
        raise UsageError(f"There is no step '{step}'. {suggest(step, known)}")
    given = loaded.pipeline.inputs.keys() & record.options["given"]  # defaults may be edited too
    inputs = {name: record.inputs[name] for name in given}
    same: RunOptions = {
        "date": record.date,
        "workspace": record.workspace,
        "limit": record.options.get("limit"),
    }
    same["usd"] = choices.cap(options, record.cap_usd)
    for name in ("runtime", "script", "on_event", "decide"):
        same[name] = options.get(name)  # type: ignore[typeddict-item]
    return await begin(loaded, inputs, same, Ancestor(record.id, step))


def _write_folder(store: Store, record: RunRecord) -> Result:
    result = result_of(store, record)
    folder = Folder(store, record)
    folder.open()
    folder.close(result)
    return result
