"""The rules: which times become runs, which turn goes next, and when to give up on one."""

import hashlib
import re
import time
from datetime import datetime
from itertools import takewhile

from sqlalchemy import Connection

from tallyrun.definition import cron_times
from tallyrun.store import schedules
from tallyrun.store.database import Store
from tallyrun.store.leases import Lease
from tallyrun.store.schedules import Occurrence, OccurrenceRecord, ScheduleRecord

ON_TIME = 5 * 60  # seconds
MOST_DEATHS = 3
# Installing a timer must not wake every run that was ever started by hand and left.
STRAY_AGE = 24 * 3600


def claim(store: Store, schedule: ScheduleRecord, now: float) -> None:
    """Record what becomes of each time that has passed: the last one runs, if it may."""
    coming = cron_times.after(schedule.cron, schedule.zone, schedule.since)
    passed = list(takewhile(lambda each: each.timestamp() <= now, coming))
    if not passed:
        return
    first, last = passed[0], passed[-1]
    with store.transaction() as db:
        if not schedules.move_on(db, schedule, last.timestamp()):
            return
        ahead = schedules.unfinished(db, schedule.name)
        if any(turn.busy for turn in ahead):
            schedules.add(db, OccurrenceRecord(*_key(schedule, first), "skipped", len(passed)))
            return
        for turn in ahead:
            if turn.status == "due":
                schedules.change(db, turn.run, state="missed", late=False)
        if len(passed) > 1:
            schedules.add(db, OccurrenceRecord(*_key(schedule, first), "missed", len(passed) - 1))
        late = now - last.timestamp() > ON_TIME or any(it.resume_at for it in ahead)
        schedules.add(db, OccurrenceRecord(*_key(schedule, last), "due", late=late))


def _key(schedule: ScheduleRecord, at: datetime) -> tuple[str, str, float]:
    """Every process comes to the same run id for a time, so the store can hold only one run."""
    name = re.sub(r"[^A-Za-z0-9]+", "-", schedule.name).strip("-")[:40] or "run"
    digest = hashlib.sha256(f"{schedule.name} {at.timestamp():.0f}".encode()).hexdigest()
    return f"{name}-{at:%Y%m%d}-{digest[:8]}", schedule.name, at.timestamp()


def adopt(store: Store, now: float) -> None:
    """Look after the runs, started by hand, that a quota or a crash has lately paused."""
    with store.transaction() as db:
        found = schedules.strays(db, time.time() - STRAY_AGE, _clock(now))
    for turn in found:
        with store.transaction() as db:
            schedules.lock(db, turn)
            schedules.add(db, turn)


def queues(store: Store, now: float) -> list[list[str]]:
    """The runs to start or resume here now. Those in one list go one after another."""
    with store.transaction() as db:
        lines = [schedules.unfinished(db, name) for name in schedules.installed(db)]
        lines += [[turn] for turn in schedules.unfinished(db, None)]
    ready = (line for line in lines if _first(line, now) and line[0].machine == store.machine)
    return [[turn.run for turn in line] for line in ready]


def take(lease: Lease, run: str, now: float) -> Occurrence | None:
    """Become the one process that works on a turn, if it is still the next in its line."""
    with lease.transaction() as db:
        if not (seen := schedules.find(db, run)):
            return None
        schedules.lock(db, seen)
        line = schedules.unfinished(db, seen.schedule)
        turn = _first([it for it in line if seen.schedule or it.run == run], now)
        if not turn or turn.run != run:
            return None
        progress = schedules.finished_steps(db, run)
        deaths = turn.deaths if progress <= turn.progress else 0
        if deaths >= MOST_DEATHS:
            refuse(db, run, f"Its process died {deaths} times in a row without finishing a step.")
            return None
        # Counted as a death now, since a process that dies cannot say so.
        schedules.change(db, run, lease=lease.id, deaths=deaths + 1, progress=progress)
        return turn


def give_back(db: Connection, run: str) -> None:
    schedules.change(db, run, state="started", deaths=0, problem=None)


def refuse(db: Connection, run: str, problem: str) -> None:
    """Leave a turn to a person."""
    schedules.change(db, run, state="started", deaths=0, problem=problem)
    schedules.resume_from(db, run, None)


def _first(line: list[Occurrence], now: float) -> Occurrence | None:
    if not line or any(turn.busy for turn in line):
        return None
    return line[0] if (line[0].resume_at or 0) <= _clock(now) else None


def _clock(now: float) -> float:
    """A pause ends by the real clock, also where a caller plays through days that are past."""
    return max(now, time.time())
