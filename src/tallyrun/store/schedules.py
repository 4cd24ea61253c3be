"""Schedules and their occurrences (table `turns`), which change only under the schedule's lock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypedDict

from sqlalchemy import ColumnElement, Connection, Select, case, func, select

from tallyrun.store.records import RunOutcome
from tallyrun.store.tables import accounts, leases, runs, schedules, steps, turns, watched

Status = RunOutcome | Literal["due", "skipped", "missed", "refused"]


class Watch(TypedDict):
    glob: str
    input: str  # that takes the file's path


@dataclass(frozen=True)
class WatchedFile:
    key: str  # a hash of its path
    stamp: str  # its size and time, which are quick to compare
    content: str | None = None  # a hash; None for a file that was there before the schedule


@dataclass(frozen=True)
class ScheduleRecord:
    name: str
    pipeline: str  # a built-in's name, or a path
    project: str
    cron: str
    zone: str
    since: float
    runtime: str
    script: str | None
    payer: str | None  # None: the pipeline had no agents
    usd: float | None
    timer: str
    inputs: Mapping[str, Any] = field(repr=False)
    machine: str | None = None
    cluster: bool = False
    for_real: bool = False
    watch: Watch | None = None
    batch: bool = False
    by: str | None = None  # each run's deadline: a time of day, or a duration
    paused: bool = False


@dataclass(frozen=True)
class OccurrenceRecord:
    run: str
    schedule: str | None  # None: a run that was started by hand
    at: float
    state: Literal["due", "started", "skipped", "missed"]
    times: int = 1  # how many skipped or missed times it stands for, from `at` on
    late: bool = False
    lease: str | None = None  # of the process that is working on it
    deaths: int = 0  # attempts in a row whose process died
    progress: int = 0  # the steps that were finished before the last try
    told: str = ""  # the last `news` that a notification reported
    unheard: int = 0  # ticks on which its notification could not be sent
    problem: str | None = None  # why `tick` will not start or resume it
    file: str | None = None  # that a watching schedule found


@dataclass(frozen=True)
class Occurrence(OccurrenceRecord):
    """An occurrence, with the current state of its run."""

    outcome: RunOutcome | None = None  # None: there is no run
    reason: str | None = None
    resume_at: float | None = None
    stop: bool | None = None
    machine: str | None = None  # the one that may work on it
    cost_usd: float = 0
    held: bool = False  # by a live process
    news: str = ""

    @property
    def status(self) -> Status:
        if self.state in ("skipped", "missed"):
            return self.state
        return self.outcome or ("refused" if self.problem else "due")

    @property
    def busy(self) -> bool:
        return self.held or self.outcome == "running"

    @property
    def pending(self) -> bool:
        """Whether `tick` has yet to start or resume it."""
        return self.status == "due" or self.resume_at is not None


_NEWS = (
    func.coalesce(runs.c.outcome, turns.c.state)
    + func.coalesce(runs.c.reason, "")
    + case((turns.c.problem.is_not(None), " refused"), else_="")
    + case((runs.c.resume_at.is_not(None), " for now"), else_="")
)
_HELD = leases.c.id.is_not(None)
_OCCURRENCES = (
    select(
        turns,
        *runs.c["outcome", "reason", "resume_at", "stop"],
        func.coalesce(accounts.c.spent, 0.0).label("cost_usd"),
        func.coalesce(runs.c.machine, schedules.c.machine).label("machine"),
        _HELD.label("held"),
        _NEWS.label("news"),
    )
    .outerjoin(runs, runs.c.id == turns.c.run)
    .outerjoin(schedules, schedules.c.name == turns.c.schedule)
    .outerjoin(accounts, accounts.c.name == turns.c.run)
    .outerjoin(leases, leases.c.id == turns.c.lease)
)
_OPEN = (
    _HELD
    | (runs.c.outcome == "running")
    | runs.c.resume_at.is_not(None)
    | ((turns.c.state == "due") & turns.c.problem.is_(None) & runs.c.id.is_(None))
)


def installed(db: Connection) -> dict[str, ScheduleRecord]:
    rows = db.execute(select(schedules).order_by(schedules.c.name))
    return {row.name: ScheduleRecord(**row._asdict()) for row in rows}


def save(db: Connection, schedule: ScheduleRecord) -> None:
    if not db.execute(schedules.update().where(_named(schedule.name)), vars(schedule)).rowcount:
        db.execute(schedules.insert(), vars(schedule))


def delete(db: Connection, name: str) -> None:
    """Its runs stay, and those that are paused stay so."""
    db.execute(schedules.delete().where(_named(name)))
    own = select(turns.c.run).where(turns.c.schedule == name)
    db.execute(runs.update().where(runs.c.id.in_(own)), {"resume_at": None})
    db.execute(turns.delete().where(turns.c.schedule == name))
    db.execute(watched.delete().where(watched.c.schedule == name))


def watched_files(db: Connection, schedule: str) -> dict[str, WatchedFile]:
    query = select(*watched.c["key", "stamp", "content"]).where(watched.c.schedule == schedule)
    return {row.key: WatchedFile(*row) for row in db.execute(query)}


def remember(db: Connection, schedule: str, file: WatchedFile) -> None:
    db.execute(watched.delete().where(watched.c.schedule == schedule, watched.c.key == file.key))
    db.execute(watched.insert(), {"schedule": schedule, **vars(file)})


def retry_refused_files(db: Connection, schedule: str) -> None:
    """Unlike a time, a file does not come again by itself."""
    own = (turns.c.schedule == schedule, turns.c.file.is_not(None), turns.c.problem.is_not(None))
    never_ran = turns.update().where(*own, turns.c.run.not_in(select(runs.c.id)))
    db.execute(never_ran, {"state": "due", "problem": None})


def move_on(db: Connection, schedule: ScheduleRecord, to: float) -> bool:
    """Claim the times up to `to`. False if another process has got there first."""
    unchanged = _named(schedule.name) & (schedules.c.since == schedule.since)
    return bool(db.execute(schedules.update().where(unchanged), {"since": to}).rowcount)


def lock(db: Connection, occurrence: OccurrenceRecord) -> None:
    """Lock this occurrence, and the others of its schedule, until the transaction ends."""
    if occurrence.schedule:
        db.execute(
            schedules.update().where(_named(occurrence.schedule)).values(since=schedules.c.since)
        )
    else:
        db.execute(runs.update().where(runs.c.id == occurrence.run).values(ended=runs.c.ended))


def add(db: Connection, occurrence: OccurrenceRecord) -> None:
    """A time that is already recorded stays as it is."""
    if not find(db, occurrence.run):
        db.execute(
            turns.insert(),
            {it.name: getattr(occurrence, it.name) for it in fields(OccurrenceRecord)},
        )


def change(db: Connection, run: str, **changes: Any) -> None:
    db.execute(turns.update().where(turns.c.run == run), changes)


def mark_told(db: Connection, occurrence: Occurrence) -> bool:
    """True for the one process that is to report this news."""
    untold = turns.update().where(turns.c.run == occurrence.run, turns.c.told != occurrence.news)
    return bool(db.execute(untold, {"told": occurrence.news, "unheard": 0}).rowcount)


def resume_from(db: Connection, run: str, moment: float | None) -> None:
    """When a paused run is due again. One that was cancelled never is."""
    paused = (runs.c.id == run) & (runs.c.outcome == "paused") & ~runs.c.stop
    db.execute(runs.update().where(paused), {"resume_at": moment})


def strays(db: Connection, start: float, end: float) -> Sequence[OccurrenceRecord]:
    """An occurrence for each run that has none, and became due between two moments."""
    query = select(runs.c.id, runs.c.started).where(
        runs.c.resume_at.between(start, end),
        runs.c.id.not_in(select(turns.c.run)),
        ~runs.c.cluster,  # workers resume those
    )
    return [OccurrenceRecord(id, None, started, "started") for id, started in db.execute(query)]


def last_rotation(db: Connection, schedule: str) -> int | None:
    """Where `rotate` stood in the schedule's last run. A skipped or refused time has no run."""
    query = select(runs.c.options).join(turns, turns.c.run == runs.c.id)
    options = db.scalar(
        query.where(turns.c.schedule == schedule).order_by(turns.c.at.desc()).limit(1)
    )
    rotation: int | None = options.get("rotation") if options else None
    return rotation


def last_rotated(db: Connection) -> set[str]:
    """The last run of each schedule that uses `rotate`."""
    query = select(turns.c.schedule, turns.c.run, runs.c.options).join(
        runs, turns.c.run == runs.c.id
    )
    rows = db.execute(query.where(turns.c.schedule.is_not(None)).order_by(turns.c.at))
    last = {row.schedule: row for row in rows}
    return {row.run for row in last.values() if row.options.get("rotation") is not None}


def finished_steps(db: Connection, run: str) -> int:
    return db.scalar(select(func.count()).where(steps.c.run == run, steps.c.final)) or 0


def find(db: Connection, run: str) -> Occurrence | None:
    return next(iter(_occurrences(db, _OCCURRENCES.where(turns.c.run == run))), None)


def unfinished(db: Connection, schedule: str | None) -> list[Occurrence]:
    """The occurrences that are busy or pending, oldest first."""
    return _occurrences(
        db, _OCCURRENCES.where(turns.c.schedule == schedule, _OPEN).order_by(turns.c.at)
    )


def untold(db: Connection) -> list[Occurrence]:
    return _occurrences(db, _OCCURRENCES.where(turns.c.told != _NEWS).order_by(turns.c.at))


def latest(
    db: Connection, schedule: str, most: int, before: float | None = None
) -> list[Occurrence]:
    """Newest first. With `before`, only earlier ones that were tried."""
    query = _OCCURRENCES.where(turns.c.schedule == schedule).order_by(turns.c.at.desc()).limit(most)
    if before is not None:
        query = query.where(turns.c.at < before, turns.c.state == "started")
    return _occurrences(db, query)


def _occurrences(db: Connection, query: Select[*tuple[Any, ...]]) -> list[Occurrence]:
    return [Occurrence(**row._asdict()) for row in db.execute(query)]


def _named(name: str) -> ColumnElement[bool]:
    return schedules.c.name == name
