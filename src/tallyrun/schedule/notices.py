"""Notifying the user when a scheduled run fails or pauses."""

import asyncio
import time
from pathlib import Path

from tallyrun import settings
from tallyrun.store import queries, schedules
from tallyrun.store.database import Store
from tallyrun.store.schedules import Occurrence

MOST_NOTES = 10
# A notice that reached nobody is tried by each of the next few ticks, then hourly for a week.
QUICK_TICKS = 10
HOUR_TICKS = 60
MOST_TICKS = 7 * 24 * HOUR_TICKS


def postpone(store: Store, occurrence: Occurrence) -> bool:
    """Whether this tick leaves an undelivered notice to a later one."""
    if occurrence.told or occurrence.unheard < QUICK_TICKS or occurrence.unheard % HOUR_TICKS == 0:
        return False
    with store.transaction() as db:
        schedules.change(db, occurrence.run, unheard=occurrence.unheard + 1)
    return True


def send(store: Store, occurrence: Occurrence) -> list[str]:
    """Notify the user if the occurrence calls for it. Returns what could not be delivered."""
    if not _is_trouble(occurrence) or _already_reported(store, occurrence):
        return []
    from tallyrun.library import delivery

    chosen = settings.load(Path.cwd())
    what = "could not start" if occurrence.status == "refused" else occurrence.status
    why = f" ({occurrence.reason})" if occurrence.reason else ""
    subject = f"tallyrun: {occurrence.schedule or occurrence.run} {what}{why}"
    failures = asyncio.run(delivery.notify(chosen, subject, _text(store, occurrence)))
    # What failed the run may be a network that is down, so a later tick tries again.
    if 0 < len(failures) == len(delivery.targets(chosen)) and occurrence.unheard < MOST_TICKS:
        with store.transaction() as db:
            schedules.change(db, occurrence.run, told="", unheard=occurrence.unheard + 1)
    return [f"Could not notify you about {occurrence.run}. {failure}" for failure in failures]


def _is_trouble(occurrence: Occurrence) -> bool:
    """Not a run that a person stopped or that waits for a batch, nor a crash that we retry."""
    if occurrence.status == "paused":
        retrying = occurrence.reason == "interrupted" and not occurrence.problem
        waiting = occurrence.reason == "batch" and not occurrence.problem
        return not (occurrence.stop or retrying or waiting)
    return occurrence.status in ("failed", "refused")


def _already_reported(store: Store, occurrence: Occurrence) -> bool:
    """An expired login or a broken file stops every occurrence, but is reported only once."""
    repeats = occurrence.status == "refused" or occurrence.reason == "login"
    if not (occurrence.schedule and repeats):
        return False
    with store.transaction() as db:
        last = schedules.latest(db, occurrence.schedule, 1, before=occurrence.at)
    return any((it.told, it.problem) == (occurrence.news, occurrence.problem) for it in last)


def _text(store: Store, occurrence: Occurrence) -> str:
    lines = [occurrence.problem] if occurrence.problem else []
    if occurrence.outcome is None:
        later = "The next scheduled time is tried as usual."
        if occurrence.file:
            later = f"To try {occurrence.file} again, install the schedule again."
        return "\n\n".join([*lines, f"Nothing was spent. {later}"])
    run = queries.find_run(store, occurrence.run)
    lines += ["This run has scripted answers, so what it says may be made up."] * run.scripted
    if occurrence.resume_at:
        going_on = f"It goes on by itself after {time.ctime(occurrence.resume_at)}."
    else:
        verb = "approve" if occurrence.reason == "approval" else "resume"
        going_on = f"Go on with: tallyrun {verb} {run.id}"
    return "\n\n".join(
        [*lines, *map(str, run.notes[:MOST_NOTES]), going_on, f"Files: {run.folder}"]
    )
