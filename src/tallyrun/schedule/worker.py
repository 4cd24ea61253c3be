"""The process that `tick` starts for a line of turns: `python -m ... NOW RUN...`."""

import asyncio
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from tallyrun import settings
from tallyrun.definition import cron_times
from tallyrun.engine import template_names
from tallyrun.errors import TallyrunError, UsageError
from tallyrun.schedule import occurrences, payers
from tallyrun.service import project, runs
from tallyrun.service.doctor import payer_of
from tallyrun.service.history import open_store
from tallyrun.service.options import RunOptions, settings_for
from tallyrun.store import leases, queries, schedules
from tallyrun.store.database import Store, StoreError
from tallyrun.store.leases import Lease
from tallyrun.store.schedules import Occurrence


async def work(runs: list[str], now: float) -> None:
    stops: list[int] = []
    _stop_on_signal(stops)
    with open_store() as store, Lease(store) as lease:
        heartbeat = asyncio.create_task(_keep(lease))
        for run in runs:
            if turn := occurrences.take(lease, run, now):
                try:
                    await _see_through(lease, turn)
                except asyncio.CancelledError:
                    _interrupted(store, run, by_person=signal.SIGINT in stops)
                    break
        heartbeat.cancel()


def _stop_on_signal(stops: list[int]) -> None:
    task = asyncio.current_task()
    assert task

    def stop(number: int) -> None:
        stops.append(number)
        task.cancel()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop, number)


def _interrupted(store: Store, run: str, *, by_person: bool) -> None:
    """SIGTERM is how a machine shuts down, so the run goes on when the machine is back."""
    with store.transaction() as db:
        schedules.resume_from(db, run, None if by_person else time.time())
        if by_person and (turn := schedules.find(db, run)) and turn.status == "due":
            occurrences.refuse(db, run, "It was interrupted before it started.")


async def _keep(lease: Lease) -> None:
    with suppress(StoreError):  # the run has a lease of its own, which stops it
        while True:
            await asyncio.sleep(leases.SECONDS / 4)
            lease.renew()


async def _see_through(lease: Lease, turn: Occurrence) -> None:
    problem = None
    print(f"{time.ctime()} {turn.run}: {'resuming' if turn.outcome else 'starting'}", flush=True)
    try:
        await (_resume if turn.outcome else _start)(lease.store, turn)
    except UsageError as error:
        problem = str(error)
    with lease.transaction() as db:
        after = schedules.find(db, turn.run)
        if problem and after and after.pending:  # else a person has taken it up meanwhile
            occurrences.refuse(db, turn.run, problem)
        else:
            occurrences.give_back(db, turn.run)
        schedules.change(db, turn.run, lease=None)


async def _start(store: Store, turn: Occurrence) -> None:
    with store.transaction() as db:
        schedule = schedules.installed(db).get(turn.schedule or "")
        last = schedules.last_rotation(db, turn.schedule or "")
    if schedule is None:  # removed just now
        return
    day = cron_times.local_date(schedule.cron, schedule.zone, turn.at)
    options: RunOptions = {
        "id": turn.run,
        "date": day,
        "usd": schedule.usd,
        "runtime": schedule.runtime,
        "script": schedule.script,
        "for_real": schedule.for_real,
        "cluster": schedule.cluster,
    }
    folder = _enter(schedule.project)
    loaded = project.load(schedule.pipeline)
    if any("rotate" in text for text in loaded.snapshot["files"].values()):
        options["rotation"] = template_names.day_number(day) if last is None else last + 1
    found = await payers.payer_for(loaded.pipeline, settings_for(folder, options))
    payers.require(schedule.payer, found, "`tallyrun schedule install` again")
    await runs.start(loaded, schedule.inputs, options)


async def _resume(store: Store, turn: Occurrence) -> None:
    run = queries.find_run(store, turn.run)
    with store.transaction() as db:
        schedule = schedules.installed(db).get(turn.schedule or "")
    folder = _enter(run.workspace)
    if agreed := run.payer or (schedule and schedule.payer):
        chosen = settings.load(folder, runtime=run.runtime, script=run.options["script"])
        payers.require(agreed, await payer_of(chosen), f"`tallyrun resume {run.id}`")
    if queries.find_run(store, run.id).resume_at:  # nobody has cancelled or resumed it meanwhile
        await runs.go_on(run.id, {})


def _enter(folder: str) -> Path:
    """A pipeline's functions find their relative paths as they do under `tallyrun run`."""
    try:
        os.chdir(folder)
    except OSError as error:
        raise UsageError(
            f"Cannot open the project folder {folder}: {error.strerror}. Put it back, or install "
            "the schedule again from where it is now."
        ) from None
    return Path(folder)


if __name__ == "__main__":
    try:
        asyncio.run(work(sys.argv[2:], float(sys.argv[1])))
    except TallyrunError as error:
        sys.exit(str(error))
