"""A run on a cluster: submitting it, following it from any machine, and driving it for a worker."""

import asyncio
import os
import signal
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tallyrun import cluster, library, settings
from tallyrun.cluster import membership, run_settings
from tallyrun.definition.loader import restore
from tallyrun.engine.events import Notice, RunStarted, StepEnded
from tallyrun.errors import TallyrunError, UsageError
from tallyrun.report.result import Result, result_of
from tallyrun.service import approvals, history
from tallyrun.service.driver import Driver
from tallyrun.service.options import WAITED, Options, ResumeOptions, RunOptions, tell
from tallyrun.settings import Settings
from tallyrun.store import decisions, leases, queries
from tallyrun.store.database import Store, StoreError, has_workspace
from tallyrun.store.journal import Journal, Taken
from tallyrun.store.leases import Lease
from tallyrun.store.records import RunRecord

POLL_SECONDS = 0.5
PICK_UP_SECONDS = 10  # for a worker that has the workspace


def prepare(store: Store, run: RunRecord, chosen: Settings, options: RunOptions) -> RunRecord:
    """With the option `cluster`, add what workers need to a new run's record."""
    if not options.get("cluster"):
        if options.get("detach"):
            raise UsageError("--detach leaves a run to a cluster's workers. Add --cluster.")
        return run
    cluster.require(bool(store.postgres))
    membership.machines(store)
    return replace(run, cluster=True, options={**run.options, "order": run_settings.of(chosen)})


def settings_for_resume(
    store: Store, run: RunRecord, chosen: Settings | None, options: ResumeOptions, driving: bool
) -> dict[str, Any]:
    """The settings that workers get. They include `redo`, unless this process is `driving`."""
    cluster.require(bool(store.postgres))
    membership.machines(store)
    stored = {**run.options["order"], "redo": not driving and options.get("redo")}
    if chosen:  # only the machine with the workspace can read the project's lower limits
        here = has_workspace(store, run.machine, run.workspace)
        stored |= run_settings.of(chosen) if here else run_settings.answers_of(chosen)
    return stored


async def follow_if_on_cluster(run: str, options: Options) -> Result | None:
    """Workers resume such a run by themselves."""
    with history.open_store() as store:
        return await follow(store, run, options) if queries.find_run(store, run).cluster else None


async def ask_before_handover(store: Store, run: str, options: Options) -> None:
    """A worker cannot reach this caller's decider, so it is asked here first."""
    if decide := options.get("decide"):
        for question in decisions.waiting(store, run):
            if decision := await decide(question):
                approvals.record(run, decision, question.path, question.key)


async def leave_to_workers(store: Store, run: str, options: Options) -> Result:
    record = queries.find_run(store, run)
    tell(options, RunStarted(record))
    if not (machines := membership.machines(store)):
        tell(options, Notice("No worker is running, so the run waits. Start `tallyrun worker`."))
    elif record.machine not in machines:
        note = f"No worker is running on {record.machine}. Steps that need its files will wait."
        tell(options, Notice(note))
    return result_of(store, record) if options.get("detach") else await follow(store, run, options)


async def follow(store: Store, run: str, options: Options) -> Result:
    """Report a run's steps for as long as workers go on with it. Cancelling this pauses it."""
    reported = {(it.path, it.ended) for it in queries.steps_of(store, run)}
    try:
        while True:
            leases.reap(store)
            record = queries.find_run(store, run)
            for step in queries.steps_of(store, run):
                finished = step.ended and step.outcome != "paused"
                if finished and (step.path, step.ended) not in reported:
                    reported.add((step.path, step.ended))
                    tell(options, StepEnded(step))
            if not _will_continue(store, record, options):
                return history.with_folder(store, record)
            await asyncio.sleep(POLL_SECONDS)
    except asyncio.CancelledError:
        history.cancel(run)
        raise


def _will_continue(store: Store, run: RunRecord, options: Options) -> bool:
    if run.reason == "workspace" and not run.stop:
        soon = time.time() < (run.ended or 0) + PICK_UP_SECONDS
        return soon and run.machine in membership.machines(store)
    waited = options.get("wait") and run.reason in WAITED and run.resume_at
    return run.outcome == "running" or bool(waited)


async def drive(run: str) -> None:
    """Drive a run in the process that a worker started for it. SIGTERM hands it to another."""
    from tallyrun.cluster.coordinator import HandedOver

    leaving = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, leaving.set)
    own = settings.load(Path.cwd(), project_file=False)
    with Store(own) as store, suppress(Taken, HandedOver):
        try:
            await _drive(store, own, run, leaving)
        except (Taken, StoreError):
            raise
        except TallyrunError as error:
            membership.give_up(store, run, str(error))


async def _drive(store: Store, own: Settings, run: str, leaving: asyncio.Event) -> None:
    record = queries.find_run(store, run)
    stored, here = record.options["order"], has_workspace(store, record.machine, record.workspace)
    if here:
        os.chdir(record.workspace)  # where functions find their relative paths
    pipeline = restore(dict(record.definition), library.FUNCTIONS)
    driver = Driver(
        pipeline,
        run_settings.settings_for(record, own),
        {},
        Path(record.workspace),
        record.inputs,
        leaving,
    )
    redo = here and stored.get("redo", False)
    with Lease(store) as lease:
        journal = Journal(lease, run)
        # `--redo` applies once. It must not repeat what a later crash interrupts.
        once = {"options": {**record.options, "order": {**stored, "redo": False}}} if redo else {}
        journal.claim(membership.due(), **once)
        await driver.drive(journal, resumed=True, redo=redo)
