"""Running a schedule outside its times, and pausing it."""

import threading
import time
from dataclasses import replace

from sqlalchemy import Connection

from tallyrun.errors import UsageError, suggest
from tallyrun.schedule import occurrences, ticks
from tallyrun.service.history import open_store
from tallyrun.store import schedules
from tallyrun.store.schedules import OccurrenceRecord, ScheduleRecord


def run_now(name: str) -> str:
    """Start a run as a due time would, with the schedule's inputs, cap and payer. Gives its id."""
    now = time.time()
    with open_store() as store:
        with store.transaction() as db:
            schedule = _locked(db, name)
            if schedule.watch:
                raise UsageError(f"'{name}' runs for a file. Add or change one that it watches.")
            if schedule.machine != store.machine:
                raise UsageError(f"The project of '{name}' is on {schedule.machine}. Run it there.")
            if ahead := schedules.unfinished(db, name):
                raise UsageError(f"{ahead[0].run} has not finished. Wait for it, or cancel it.")
            run = occurrences.run_id(schedule, now, f"by hand {now}")
            schedules.add(db, OccurrenceRecord(run, name, now, "due"))
        child = ticks.launch(store, [run], now)
    threading.Thread(target=child.wait, daemon=True).start()  # so that it leaves no zombie
    return run


def set_paused(name: str, paused: bool) -> None:
    """Times that pass during a pause are not caught up. Files that arrive during it are."""
    with open_store() as store, store.transaction() as db:
        schedule = _locked(db, name)
        if schedule.paused != paused:
            since = schedule.since if paused else max(schedule.since, time.time())
            schedules.save(db, replace(schedule, paused=paused, since=since))


def _locked(db: Connection, name: str) -> ScheduleRecord:
    if name not in (known := schedules.installed(db)):
        raise UsageError(f"There is no schedule '{name}'. {suggest(name, known)}")
    schedules.lock(db, OccurrenceRecord("", name, 0, "due"))
    return schedules.installed(db).get(name, known[name])  # as it is now that no tick can change it
