"""Starting and resuming scheduled runs, in the process that `tick` starts for each schedule."""

import asyncio
import os
import signal
import time
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from tallyrun import library, settings
from tallyrun.definition import cron_times
from tallyrun.definition.loader import restore
from tallyrun.definition.model import Pipeline
from tallyrun.engine import template_names
from tallyrun.engine.placement import runtimes_of
from tallyrun.errors import UsageError
from tallyrun.schedule import occurrences
from tallyrun.service import batches, project
from tallyrun.service.doctor import payer_of
from tallyrun.service.history import open_store
from tallyrun.service.options import RunOptions, settings_for
from tallyrun.service.resume import resume_run
from tallyrun.service.start import start_run
from tallyrun.settings import Settings
from tallyrun.store import queries, schedules
from tallyrun.store.database import Store
from tallyrun.store.leases import Lease
from tallyrun.store.schedules import Occurrence
from tallyrun.util import processes


async def drive(now: str, *queue: str) -> None:
    signals = processes.cancel_on(signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    with open_store() as store, Lease(store) as lease:
        for run in queue:
            if occurrence := occurrences.take(lease, run, float(now)):
                try:
                    await _start_or_resume(lease, occurrence)
                except asyncio.CancelledError:
                    _interrupted(store, run, by_person=signal.SIGINT in signals)
                    break


def _interrupted(store: Store, run: str, *, by_person: bool) -> None:
    """SIGTERM is how a machine shuts down, so the run goes on when the machine is back."""
    with store.transaction() as db:
        schedules.resume_from(db, run, None if by_person else time.time())
        if by_person and (occurrence := schedules.find(db, run)) and occurrence.status == "due":
            occurrences.refuse(db, run, "It was interrupted before it started.")


async def _start_or_resume(lease: Lease, occurrence: Occurrence) -> None:
    problem = None
    print(
        f"{time.ctime()} {occurrence.run}: {'resuming' if occurrence.outcome else 'starting'}",
        flush=True,
    )
    try:
        await (_resume if occurrence.outcome else _start)(lease.store, occurrence)
    except UsageError as error:
        problem = str(error)
    with lease.transaction() as db:
        after = schedules.find(db, occurrence.run)
        if problem and after and after.pending:  # else a person has resumed it meanwhile
            occurrences.refuse(db, occurrence.run, problem)
        else:
            occurrences.release(db, occurrence.run)
        schedules.change(db, occurrence.run, lease=None)


async def _start(store: Store, occurrence: Occurrence) -> None:
    with store.transaction() as db:
        schedule = schedules.installed(db).get(occurrence.schedule or "")
        last = schedules.last_rotation(db, occurrence.schedule or "")
    if schedule is None:  # removed just now
        return
    inputs = dict(schedule.inputs)
    if schedule.watch and occurrence.file:
        if not Path(occurrence.file).is_file() or Path(occurrence.file).is_symlink():
            raise UsageError(f"{occurrence.file} was moved or deleted before its run could start.")
        inputs[schedule.watch["input"]] = occurrence.file
    if schedule.watch:
        day = datetime.fromtimestamp(occurrence.at, ZoneInfo(schedule.zone)).date()
    else:
        day = cron_times.local_date(schedule.cron, schedule.zone, occurrence.at)
    options: RunOptions = {
        "id": occurrence.run,
        "date": day,
        "usd": schedule.usd,
        "runtime": schedule.runtime,
        "script": schedule.script,
        "for_real": schedule.for_real,
        "cluster": schedule.cluster,
    }
    if schedule.by:
        due = datetime.fromtimestamp(occurrence.at, ZoneInfo(schedule.zone))
        options["by"] = batches.deadline(schedule.by, due)
    options["batch"] = schedule.batch or None
    folder = _change_folder(schedule.project)
    loaded = project.load(schedule.pipeline)
    if any("rotate" in text for text in loaded.snapshot["files"].values()):
        options["rotation"] = template_names.day_number(day) if last is None else last + 1
    found = await payer_for(loaded.pipeline, settings_for(folder, options), inputs)
    _require_payer(schedule.payer, found, "`tallyrun schedule install` again")
    await start_run(loaded, inputs, options)


async def _resume(store: Store, occurrence: Occurrence) -> None:
    run = queries.find_run(store, occurrence.run)
    with store.transaction() as db:
        schedule = schedules.installed(db).get(occurrence.schedule or "")
    folder = _change_folder(run.workspace)
    if agreed := run.payer or (schedule and schedule.payer):
        chosen = settings.load(folder, runtime=run.runtime, script=run.options["script"])
        pipeline = restore(dict(run.definition), library.FUNCTIONS)
        found = await payer_for(pipeline, chosen, run.inputs)
        # A run that stopped early has not met each of its schedule's payers.
        if not (schedule and found == schedule.payer and agreed in (found or "").split("; ")):
            _require_payer(agreed, found, f"`tallyrun resume {run.id}`")
    if await batches.still_waiting(store, run.id):
        return
    if queries.find_run(store, run.id).resume_at:  # nobody has cancelled or resumed it meanwhile
        await resume_run(run.id, {})


async def payer_for(
    pipeline: Pipeline, settings: Settings, inputs: Mapping[str, Any]
) -> str | None:
    """None for a pipeline with no agents, which needs no account."""
    names = runtimes_of(pipeline, inputs, settings.runtime)
    return await payer_of(settings, names) if names else None


def _require_payer(agreed: str | None, found: str | None, remedy: str) -> None:
    """A schedule runs only on the account that paid when it was installed."""
    if found not in (None, agreed):
        raise UsageError(
            f"The payer has changed from {agreed or 'nobody'} to {found}. Put back the login or "
            f"key, or accept the change with {remedy}."
        )


def _change_folder(folder: str) -> Path:
    """A pipeline's functions find their relative paths as they do under `tallyrun run`."""
    try:
        os.chdir(folder)
    except OSError as error:
        raise UsageError(
            f"Cannot open the project folder {folder}: {error.strerror}. Put it back, or install "
            "the schedule again from where it is now."
        ) from None
    return Path(folder)
