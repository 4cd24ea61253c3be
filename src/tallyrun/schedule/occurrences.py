"""The rules for occurrences: which due times become runs, in what order, and when to give up."""

import hashlib
import time
from datetime import datetime
from itertools import takewhile
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from tallyrun.definition import cron_times
from tallyrun.store import schedules
from tallyrun.store.database import Store
from tallyrun.store.leases import Lease
from tallyrun.store.schedules import Occurrence, OccurrenceRecord, ScheduleRecord
from tallyrun.util.text import slug

ON_TIME = 5 * 60  # seconds
MAX_CRASHES = 3
# Installing a timer must not resume every old run that was started by hand.
MAX_ADOPTED_AGE = 24 * 3600


def claim(store: Store, schedule: ScheduleRecord, now: float) -> None:
    """Record the times that have passed. Only the latest runs, and only if no other is running."""
    coming = cron_times.after(schedule.cron, schedule.zone, schedule.since)
    passed = list(takewhile(lambda each: each.timestamp() <= now, coming))
    if not passed:
        return
    first, last = passed[0], passed[-1]
    with store.transaction() as db:
        if not schedules.move_on(db, schedule, last.timestamp()):
            return
        ahead = schedules.unfinished(db, schedule.name)
        if any(occurrence.busy for occurrence in ahead):
            schedules.add(db, OccurrenceRecord(*_key(schedule, first), "skipped", len(passed)))
            return
        for occurrence in ahead:
            if occurrence.status == "due":
                schedules.change(db, occurrence.run, state="missed", late=False)
        if len(passed) > 1:
            schedules.add(db, OccurrenceRecord(*_key(schedule, first), "missed", len(passed) - 1))
        late = now - last.timestamp() > ON_TIME or any(it.resume_at for it in ahead)
        schedules.add(db, OccurrenceRecord(*_key(schedule, last), "due", late=late))


def _key(schedule: ScheduleRecord, at: datetime) -> tuple[str, str, float]:
    return run_id(schedule, at.timestamp(), f"{at.timestamp():.0f}"), schedule.name, at.timestamp()


def run_id(schedule: ScheduleRecord, at: float, cause: str) -> str:
    """Every process computes the same id for a time or a file, so it can have only one run."""
    digest = hashlib.sha256(f"{schedule.name} {cause}".encode()).hexdigest()
    day = datetime.fromtimestamp(at, ZoneInfo(schedule.zone))
    return f"{slug(schedule.name)}-{day:%Y%m%d}-{digest[:8]}"


def adopt(store: Store, now: float) -> None:
    """Add occurrences for runs that were started by hand, and that a quota or a crash paused."""
    with store.transaction() as db:
        found = schedules.strays(db, time.time() - MAX_ADOPTED_AGE, _clock(now))
    for occurrence in found:
        with store.transaction() as db:
            schedules.lock(db, occurrence)
            schedules.add(db, occurrence)


def queues(store: Store, now: float) -> list[list[str]]:
    """The runs to start or resume here now. Those in one list go one after another."""
    with store.transaction() as db:
        by_schedule = [schedules.unfinished(db, name) for name in schedules.installed(db)]
        by_schedule += [[occurrence] for occurrence in schedules.unfinished(db, None)]
    ready = (it for it in by_schedule if _first(it, now) and it[0].machine == store.machine)
    return [[occurrence.run for occurrence in queue] for queue in ready]


def take(lease: Lease, run: str, now: float) -> Occurrence | None:
    """Take an occurrence for this process alone, if it is still the next in its queue."""
    with lease.transaction() as db:
        if not (seen := schedules.find(db, run)):
            return None
        schedules.lock(db, seen)
        queue = schedules.unfinished(db, seen.schedule)
        occurrence = _first([it for it in queue if seen.schedule or it.run == run], now)
        if not occurrence or occurrence.run != run:
            return None
        progress = schedules.finished_steps(db, run)
        deaths = occurrence.deaths if progress <= occurrence.progress else 0
        if deaths >= MAX_CRASHES:
            refuse(db, run, f"Its process died {deaths} times in a row without finishing a step.")
            return None
        # Counted as a crash in advance, since a process that crashes cannot record it.
        schedules.change(db, run, lease=lease.id, deaths=deaths + 1, progress=progress)
        return occurrence


def release(db: Connection, run: str) -> None:
    schedules.change(db, run, state="started", deaths=0, problem=None)


def refuse(db: Connection, run: str, problem: str) -> None:
    """Stop trying an occurrence. Only a person can resume its run."""
    schedules.change(db, run, state="started", deaths=0, problem=problem)
    schedules.resume_from(db, run, None)


def _first(queue: list[Occurrence], now: float) -> Occurrence | None:
    if not queue or any(occurrence.busy for occurrence in queue):
        return None
    return queue[0] if (queue[0].resume_at or 0) <= _clock(now) else None


def _clock(now: float) -> float:
    """A pause ends by the real clock, even when the caller's `now` is in the past."""
    return max(now, time.time())
