"""Telling the user of trouble that nobody was there to see."""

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


def postpone(store: Store, turn: Occurrence) -> bool:
    """Whether this tick leaves an undelivered notice to a later one."""
    if turn.told or turn.unheard < QUICK_TICKS or turn.unheard % HOUR_TICKS == 0:
        return False
    with store.transaction() as db:
        schedules.change(db, turn.run, unheard=turn.unheard + 1)
    return True


def send(store: Store, turn: Occurrence) -> list[str]:
    """Notify the user if the turn calls for it. Gives what could not be delivered."""
    if not _is_trouble(turn) or _is_known(store, turn):
        return []
    from tallyrun.library import delivery

    chosen = settings.load(Path.cwd())
    what = "could not start" if turn.status == "refused" else turn.status
    why = f" ({turn.reason})" if turn.reason else ""
    subject = f"tallyrun: {turn.schedule or turn.run} {what}{why}"
    failures = asyncio.run(delivery.notify(chosen, subject, _text(store, turn)))
    # What failed the run may be a network that is down, so a later tick tries again.
    if 0 < len(failures) == len(delivery.targets(chosen)) and turn.unheard < MOST_TICKS:
        with store.transaction() as db:
            schedules.change(db, turn.run, told="", unheard=turn.unheard + 1)
    return [f"Could not tell you of {turn.run}. {failure}" for failure in failures]


def _is_trouble(turn: Occurrence) -> bool:
    """A person knows what they stopped, and a crash is no news until we give up on it."""
    if turn.status == "paused":
        return not turn.stop and (turn.reason != "interrupted" or bool(turn.problem))
    return turn.status in ("failed", "refused")


def _is_known(store: Store, turn: Occurrence) -> bool:
    """One expired login, or one broken file, stops every time until it is mended."""
    if not turn.schedule or not (turn.status == "refused" or turn.reason == "login"):
        return False
    with store.transaction() as db:
        last = schedules.latest(db, turn.schedule, 1, before=turn.at)
    return any((it.told, it.problem) == (turn.news, turn.problem) for it in last)


def _text(store: Store, turn: Occurrence) -> str:
    lines = [turn.problem] if turn.problem else []
    if turn.outcome is None:
        return "\n\n".join(
            [*lines, "Nothing was spent. The next scheduled time is tried as usual."]
        )
    run = queries.find_run(store, turn.run)
    lines += ["This run has scripted answers, so what it says may be made up."] * run.scripted
    if turn.resume_at:
        going_on = f"It goes on by itself after {time.ctime(turn.resume_at)}."
    else:
        verb = "approve" if turn.reason == "approval" else "resume"
        going_on = f"Go on with: tallyrun {verb} {run.id}"
    return "\n\n".join(
        [*lines, *map(str, run.notes[:MOST_NOTES]), going_on, f"Files: {run.folder}"]
    )
