"""The installed schedules, with the outcomes of their latest occurrences."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from tallyrun.definition import cron_times
from tallyrun.service.history import open_store
from tallyrun.store import schedules as stored
from tallyrun.store.schedules import Occurrence, ScheduleRecord, Status


@dataclass(frozen=True)
class Entry:
    """The outcome of a scheduled time, or of a run started by hand that `tick` resumed."""

    schedule: str | None
    at: datetime
    status: Status
    run: str | None  # None if there is none
    reason: str | None  # why the run is paused
    times: int  # for skipped and missed: how many times in a row, from `at` on
    caught_up: bool
    cost_usd: float
    problem: str | None  # why `tick` would not start or resume it
    file: str | None = None  # that a watching schedule found

    @property
    def words(self) -> str:
        if self.status in ("skipped", "missed"):
            count = f" {self.times} times" if self.times > 1 else ""
            why = (
                "the last run was still going" if self.status == "skipped" else "a later time runs"
            )
            return f"{self.status}{count} ({why})"
        said = f"{self.status} ({self.reason})" if self.reason else self.status
        return f"{said}, caught up" if self.caught_up and self.run else said


@dataclass(frozen=True)
class Listed:
    name: str
    pipeline: str
    project: Path
    cron: str
    zone: str
    runtime: str
    payer: str | None
    usd: float | None
    timer: str
    next: datetime | None  # in the past, if no tick has come since
    recent: list[Entry]  # newest first
    watch: str | None = None  # a glob, in place of `cron`
    paused: bool = False


def schedules(recent: int = 5) -> list[Listed]:
    """Every installed schedule. This starts nothing."""
    with open_store() as store, store.transaction() as db:
        found = stored.installed(db).values()
        return [listed(each, stored.latest(db, each.name, recent)) for each in found]


def listed(schedule: ScheduleRecord, occurrences: list[Occurrence]) -> Listed:
    if schedule.watch:  # it looks at every tick
        coming = iter([datetime.fromtimestamp(schedule.since + 60, ZoneInfo(schedule.zone))])
    else:
        coming = cron_times.after(schedule.cron, schedule.zone, schedule.since)
    return Listed(
        name=schedule.name,
        pipeline=schedule.pipeline,
        project=Path(schedule.project),
        cron=schedule.cron,
        zone=schedule.zone,
        runtime=schedule.runtime,
        payer=schedule.payer,
        usd=schedule.usd,
        timer=schedule.timer,
        next=None if schedule.paused else next(coming, None),
        paused=schedule.paused,
        watch=schedule.watch["glob"] if schedule.watch else None,
        recent=[entry(occurrence, schedule) for occurrence in occurrences],
    )


def entry(occurrence: Occurrence, schedule: ScheduleRecord | None) -> Entry:
    at = datetime.fromtimestamp(occurrence.at, ZoneInfo(schedule.zone if schedule else "UTC"))
    return Entry(
        schedule=occurrence.schedule,
        at=at if schedule else at.astimezone(),
        status=occurrence.status,
        run=occurrence.run if occurrence.outcome else None,
        reason=occurrence.reason,
        times=occurrence.times,
        caught_up=occurrence.late,
        cost_usd=occurrence.cost_usd,
        file=occurrence.file,
        problem=occurrence.problem if occurrence.status in ("refused", "paused") else None,
    )
