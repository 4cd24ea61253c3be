"""The options `batch` and `by`, and looking after a paused run's batches without resuming it."""

import asyncio
import re
import time
from datetime import datetime, timedelta
from datetime import time as time_of_day
from pathlib import Path

from tallyrun import settings
from tallyrun.engine.batches import timing
from tallyrun.engine.batches.collector import Collector
from tallyrun.errors import UsageError
from tallyrun.store import queries, schedules
from tallyrun.store.database import Store
from tallyrun.store.leases import Lease
from tallyrun.store.records import BatchPlan, RunRecord

_DURATION = re.compile(r"(?:(\d{1,4})h)? ?(?:(\d{1,5})m)?")
_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)")


def plan(
    batch: bool | None, by: datetime | str | None, earlier: BatchPlan | None = None
) -> BatchPlan | None:
    """A resumed run keeps its `earlier` plan, unless it is told otherwise."""
    if by is not None:
        if batch is False:
            raise UsageError("--by is the deadline of a run in batches. Leave out --no-batch.")
        moment = by if isinstance(by, datetime) else deadline(by, datetime.now())
        return timing.plan_for(moment.timestamp())
    if batch is None:
        return earlier
    if batch:
        return timing.plan_for(None) if timing.is_direct(earlier) else earlier
    return earlier and {"by": None, "direct_at": time.time()}


def refuse_cluster(cluster: bool) -> None:
    if cluster:
        raise UsageError("A batch needs no workers. Use --batch or --cluster, but not both.")


def deadline(text: str, start: datetime, *, repeating: bool = False) -> datetime:
    """A time of day is the next such time after `start`, and a duration counts from `start`."""
    text = text.strip()
    if (length := _DURATION.fullmatch(text.lower())) and any(length.groups()):
        seconds = int(length[1] or 0) * 3600 + int(length[2] or 0) * 60
        return datetime.fromtimestamp(start.timestamp() + seconds, start.tzinfo)
    if clock := _TIME_OF_DAY.fullmatch(text):
        today = datetime.combine(start, time_of_day(int(clock[1]), int(clock[2])), start.tzinfo)
        return today if today > start else today + timedelta(days=1)
    forms = "a time of day (07:00) or a duration (6h, 90m)"
    if repeating:
        raise UsageError(f"'{text}' is no deadline for a schedule. Give --by {forms}.")
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(
            f"'{text}' is no deadline. Give --by a date and time (2030-01-31T07:00), {forms}."
        ) from None
    if moment.timestamp() <= start.timestamp():
        raise UsageError(f"{moment} has passed. Give --by a later time.")
    return moment


async def still_waiting(store: Store, run: str) -> bool:
    """Whether resuming a run is no use yet. If so, it is put off until the next look."""
    record = queries.find_run(store, run)
    if record.reason != "batch":
        return False
    with Lease(store) as lease:
        collector = _collector(lease, record)
        before = await _collect(collector)
        after = collector.open_batches()
        if not after or len(after) < before or collector.problems:
            return False
        with lease.transaction() as db:
            schedules.resume_from(db, run, timing.next_look(record.options.get("batch"), after))
    return True


async def cancel(store: Store, run: str, until: float) -> None:
    """Cancel its batches, and until that monotonic time wait for what they had finished."""
    with Lease(store) as lease:
        collector = _collector(lease, queries.find_run(store, run))
        while await _collect(collector) and collector.open_batches():
            if collector.problems:
                raise UsageError(f"The run is stopped. {collector.problems[0]}")
            if time.monotonic() + 2 > until:
                break
            await asyncio.sleep(2)


async def collect(store: Store, run: str) -> None:
    """A run that only a person will resume still gets its results, and frees its money."""
    with Lease(store) as lease:
        await _collect(_collector(lease, queries.find_run(store, run)))


def _collector(lease: Lease, run: RunRecord) -> Collector:
    return Collector(lease, run, settings.load(Path(run.workspace)), lambda _: None)


async def _collect(collector: Collector) -> int:
    """Gives how many batches were looked at: none, if a process has the run."""
    found = collector.open_batches()
    run = queries.find_run(collector.lease.store, collector.run.id)
    if run.lease:
        return 0
    await collector.collect(found, cancel=run.stop)
    return len(found)
