"""Starting a new run. Every check comes before the run is stored."""

import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tallyrun.definition.inputs import bind_inputs
from tallyrun.definition.loader import Loaded
from tallyrun.definition.model import Pipeline
from tallyrun.definition.run_files import LOG
from tallyrun.engine import template_names
from tallyrun.engine.events import Notice
from tallyrun.engine.limits.effective import RUN_USD
from tallyrun.engine.placement import is_estimated
from tallyrun.engine.preflight import require_secrets, require_server_variables, secret_names
from tallyrun.engine.runner import run_timeout
from tallyrun.engine.workspace import branches
from tallyrun.engine.workspace.git import GitFailed, repository
from tallyrun.engine.workspace.worktree import STARTING_REFS
from tallyrun.errors import UsageError
from tallyrun.report.result import Result
from tallyrun.runtimes import is_scripted
from tallyrun.service import batches, cluster_runs, uploads
from tallyrun.service import options as choices
from tallyrun.service.driver import Driver
from tallyrun.service.options import RunOptions
from tallyrun.settings import Settings, project_settings_file
from tallyrun.store.database import Store
from tallyrun.store.journal import Ancestor, Journal
from tallyrun.store.leases import Lease
from tallyrun.store.records import RunRecord, StoredOptions
from tallyrun.util.text import listed, slug

_PLACEHOLDERS = {".gitkeep", ".gitignore", ".DS_Store"}  # a folder with only these is empty


async def start_run(
    loaded: Loaded,
    inputs: Mapping[str, Any],
    options: RunOptions,
    ancestor: Ancestor | None = None,
    stored: StoredOptions | None = None,
    fill: Callable[[Path], None] | None = None,
) -> Result:
    """A run made from an `ancestor` has more `stored` options, and may `fill` its folder."""
    workspace = Path(options.get("workspace") or ".").expanduser().resolve()
    chosen = choices.settings_for(workspace, options, loaded.pipeline.project_settings)
    record = _new_run(loaded, inputs, workspace, chosen, options)
    run_timeout(loaded.pipeline, record)  # a bad input shows now, not in the run
    if not options.get("detach"):
        require_secrets(loaded.pipeline)
        if not (is_scripted(chosen.runtime) or options.get("cluster")):  # workers have their own
            require_server_variables(loaded.pipeline)
    driver = Driver(loaded.pipeline, chosen, options, workspace, record.inputs)
    driver.check_batches(record.options["batch"], bool(options.get("cluster")))
    if is_estimated(loaded.pipeline, record.inputs, chosen.runtime):
        record = replace(record, options={**record.options, "estimated": True})
    for warning in loaded.warnings:
        choices.tell(options, Notice(str(warning)))
    if loaded.pipeline.project_settings and (file := project_settings_file(workspace)):
        choices.tell(options, Notice(f"Using the project's settings in {file}."))
    if ancestor:
        record.options.update({**(stored or {}), "ancestor": vars(ancestor)})
    if loaded.pipeline.worktree:
        await _check_repository(record, loaded.pipeline, ancestor)
    with Store(chosen) as store:
        record = cluster_runs.prepare(
            store, replace(record, machine=store.machine), chosen, options
        )
        _claim_folder(Path(record.folder))
        if fill:
            fill(Path(record.folder))
        uploads.copy(options.get("uploads", {}), record.inputs)
        with Lease(store) as lease:
            journal = Journal(lease, record.id)
            journal.create(record)
            if not options.get("detach"):
                return await driver.drive(journal)
        return await cluster_runs.leave_to_workers(store, record.id, options)


def _new_run(
    loaded: Loaded,
    inputs: Mapping[str, Any],
    workspace: Path,
    chosen: Settings,
    options: RunOptions,
) -> RunRecord:
    pipeline = loaded.pipeline
    name = slug(pipeline.name)
    id = options.get("id") or f"{name}-{time.strftime('%Y%m%d')}-{secrets.token_hex(4)}"
    folder = Path(options.get("out") or chosen.home / "runs" / id).expanduser().resolve()
    copies = uploads.places(pipeline, options.get("uploads", {}), folder)
    inputs = {**inputs, **copies}
    day, bound = choices.date(options), bind_inputs(pipeline, inputs)
    scope = {
        **bound,
        **template_names.builtins(id, day, str(folder), rotation=options.get("rotation")),
    }
    stated = pipeline.limits.render(scope).usd
    if pipeline.concurrency:
        pipeline.concurrency.render(scope)  # a bad input shows now, not in the run
    if (limit := options.get("limit")) is not None and limit < 1:
        raise UsageError("The limit is a number of items, 1 or more. Try `--limit 3`.")
    return RunRecord(
        id=id,
        pipeline=pipeline.name,
        started=time.time(),
        cap_usd=choices.cap(options, RUN_USD if stated is None else stated),
        runtime=chosen.runtime,
        date=day,
        workspace=str(workspace),
        folder=str(folder),
        inputs=bound,
        definition=loaded.snapshot,
        options={
            "script": choices.script_of(chosen),
            "scripted_runtime": is_scripted(chosen.runtime),
            "limit": limit,
            "batch": batches.plan(options.get("batch"), options.get("by")),
            "given": list(inputs),
            "for_real": bool(options.get("for_real")),
            "untrusted": options.get("untrusted", []),
            "uploads": list(copies),
            "secrets": secret_names(pipeline),
            "rotation": options.get("rotation"),
        },
    )


async def _check_repository(
    record: RunRecord, pipeline: Pipeline, ancestor: Ancestor | None
) -> None:
    names = template_names.builtins(
        record.id, record.date, record.folder, rotation=record.options["rotation"]
    )
    branch = "" if ancestor else pipeline.branch.render({**record.inputs, **names})
    revises = "revision" in record.options  # its worktree takes the refs as it opens
    try:
        git = await repository(Path(record.workspace))
        if branch and (objection := await branches.objection(git, branch)):
            raise UsageError(f"{objection} Choose another name for the run's branch.")
        # Work can be reused only on the files that it was done on.
        for name in STARTING_REFS:
            if (
                ancestor
                and not revises
                and (files := await git.resolve(f"refs/tallyrun/{ancestor.run}/{name}"))
            ):
                await git("update-ref", f"refs/tallyrun/{record.id}/{name}", files)
    except GitFailed as error:
        raise UsageError(str(error)) from None


def _claim_folder(folder: Path) -> None:
    """It must be empty, since steps and functions may write any name in it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if found := sorted({it.name for it in folder.iterdir()} - _PLACEHOLDERS):
            raise UsageError(
                f"{folder} is not empty, and the run could overwrite what is there: "
                f"{listed(found, 5)}. Give --out a new or empty folder, such as one inside it."
            )
        (folder / LOG).touch(exist_ok=False)  # of two runs that start together, only one gets it
    except OSError as error:
        raise UsageError(
            f"Cannot make {error.filename}: {error.strerror}. Fix that, or choose another folder "
            "with --out or TALLYRUN_HOME."
        ) from None
