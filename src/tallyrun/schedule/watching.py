"""`schedule: {watch: GLOB}`: an occurrence for each file that is new or has changed."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection

from tallyrun.schedule.occurrences import run_id
from tallyrun.store import schedules
from tallyrun.store.database import Store
from tallyrun.store.schedules import OccurrenceRecord, ScheduleRecord, WatchedFile
from tallyrun.util.secret_files import is_secret

QUIET_SECONDS = 60  # for this long a file must not have changed, or it may still be growing
MAX_WAITING = 100  # further files are found again by a later tick
_TEMPORARY = re.compile(r"~\$.*|.*(~|\.(part|partial|crdownload|download|tmp|swp))", re.I | re.S)


def ignore_existing(db: Connection, schedule: ScheduleRecord) -> int:
    """A folder's old files are not news, and could cost much. Gives how many there are."""
    files = [WatchedFile(_key(path), _stamp(status)) for path, status in _files(schedule)]
    known = schedules.watched_files(db, schedule.name)
    for file in (it for it in files if it.key not in known):
        schedules.remember(db, schedule.name, file)
    return sum(it.key not in known for it in files)


def claim(store: Store, schedule: ScheduleRecord, now: float) -> None:
    if schedule.machine != store.machine:
        return
    with store.transaction() as db:
        known, waiting = (
            schedules.watched_files(db, schedule.name),
            schedules.unfinished(db, schedule.name),
        )
    due = {it.file for it in waiting if it.status == "due" and not it.busy}
    changed: list[tuple[str, WatchedFile]] = []
    for path, status in _files(schedule):
        before = known.get(key := _key(path))
        quiet = now - status.st_ctime >= QUIET_SECONDS  # a copy may keep an old mtime
        if len(waiting) + len(changed) >= MAX_WAITING:
            break
        if quiet and not (before and before.stamp == _stamp(status)):
            with suppress(OSError), path.open("rb") as file:  # it is tried again at the next tick
                content = hashlib.file_digest(file, "sha256").hexdigest()
                changed.append((str(path), WatchedFile(key, _stamp(status), content)))
    with store.transaction() as db:
        if not schedules.move_on(db, schedule, max(now, schedule.since + 0.001)):
            return
        for number, (name, seen) in enumerate(changed):
            schedules.remember(db, schedule.name, seen)
            before = known.get(seen.key)
            if name not in due and not (before and before.content == seen.content):
                at = now + number / 1000  # they run in this order
                run = run_id(schedule, at, f"{seen.key} {seen.stamp}")
                schedules.add(db, OccurrenceRecord(run, schedule.name, at, "due", file=name))


def _files(schedule: ScheduleRecord) -> Iterator[tuple[Path, os.stat_result]]:
    """Whoever can add files must not be able to point a run at others, so links are left out."""
    from wcmatch import glob

    assert schedule.watch
    flags = glob.GLOBSTAR | glob.BRACE | glob.GLOBTILDE | glob.IGNORECASE
    for name in sorted(glob.glob(schedule.watch["glob"], root_dir=schedule.project, flags=flags)):
        path = Path(schedule.project, name)
        with suppress(OSError):
            status = path.lstat()
            usable = stat.S_ISREG(status.st_mode) and status.st_size
            if usable and not (_TEMPORARY.fullmatch(path.name) or is_secret(Path(path.name))):
                yield path, status


def _key(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:32]


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"
