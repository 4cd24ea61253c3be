"""When each agent worked, and each slow command or function, on one axis."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from tallyrun.store.records import (
    CallRecord,
    RunRecord,
    Spend,
    StepRecord,
    owner,
    review_of,
    without_items,
)

_IDLE = 10  # seconds in which nothing ran; a longer stretch is a pause, and is left out
_SLOW = 1  # a step without an agent gets a row if it takes this many seconds
_TICKS = (0.01, 0.05, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600)


@dataclass
class Row:
    path: str
    outcome: str
    started: float
    seconds: float
    call: CallRecord | None = None
    spend: Spend | None = None
    score: float | None = None  # that a reviewer gave
    at: float = 0  # on the axis, in seconds

    @property
    def group(self) -> str:
        return group_of(self.path)


@dataclass(frozen=True)
class Timeline:
    rows: list[Row]
    seconds: float  # the length of the axis
    paused: float  # seconds of this run that are left out of it

    def ticks(self) -> Iterator[tuple[float, str]]:
        """A few round times, with their labels."""
        fitting = (it for it in _TICKS if self.seconds / it <= 5)
        apart = next(fitting, 3600 * (self.seconds // 18_000 + 1))
        unit, name = (3600, "h") if apart >= 3600 else (60, "m") if apart >= 60 else (1, "s")
        for n in range(int(0.92 * self.seconds / apart) + 1):
            yield n * apart, f"{n * apart / unit:.3g}{name}"


def group_of(path: str) -> str:
    """A step's items go together, and so do all of its checks and reviewers."""
    return without_items(owner(path)) + (" review" if review_of(path) else "")


def timeline(
    run: RunRecord,
    steps: Sequence[StepRecord],
    calls: Iterable[CallRecord],
    spend: Mapping[int, Spend],
) -> Timeline:
    now = time.time() if run.outcome == "running" else 0

    def row(it: StepRecord | CallRecord) -> Row:
        outcome = "reused" if it.started < run.started else it.outcome  # from an earlier run
        return Row(it.path, outcome, it.started, max(0, (it.ended or now) - it.started))

    given = {it.path: it.details.get("score") for it in steps if review_of(it.path)}
    rows = []
    for call in calls:
        rows.append(made := row(call))
        made.call, made.spend, made.score = call, spend.get(call.id), given.get(call.path)
    agents = {it.path for it in rows}
    others = (it for it in steps if it.key and it.path not in agents)
    worked = (row(it) for it in others if "question" not in it.details)
    rows += (it for it in worked if it.seconds >= _SLOW)
    return _without_pauses(sorted(rows, key=lambda it: it.started), run.started)


def idle_seconds(run: RunRecord, steps: Iterable[StepRecord], calls: Iterable[CallRecord]) -> float:
    """The time in which nothing ran, as while the run waited for a person or a quota."""
    end, calls = run.ended or time.time(), list(calls)
    agents = {it.path for it in calls}
    others = (it for it in steps if it.key and it.path not in agents)
    work: list[StepRecord | CallRecord] = [
        *calls,
        *(it for it in others if "question" not in it.details),
    ]
    unfinished = end if run.outcome == "running" else 0
    spans = sorted((it.started, it.ended or max(it.started, unfinished)) for it in work)
    idle, busy_until = 0.0, run.started
    for started, ended in (*spans, (end, end)):
        if started >= run.started:  # or else it was reused
            idle += gap if (gap := started - busy_until) > _IDLE else 0
            busy_until = max(busy_until, ended)
    return idle


def _without_pauses(rows: list[Row], since: float) -> Timeline:
    origin = busy_until = rows[0].started if rows else 0
    paused = 0.0
    for row in rows:
        if (gap := row.started - busy_until) > _IDLE:
            origin += gap
            paused += gap if busy_until >= since else 0
        row.at = row.started - origin
        busy_until = max(busy_until, row.started + row.seconds)
    return Timeline(rows, max(busy_until - origin, 0.001), paused)
