"""What the engine tells its watchers as it happens, and what it asks of a person."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from tallyrun.store.records import CallRecord, RunRecord, Spend, StepRecord
from tallyrun.store.records import Question as Question


@dataclass(frozen=True)
class RunStarted:
    run: RunRecord
    most_agents: float | None = None  # infinite if nothing bounds it; None on a resume
    likely_usd: tuple[float, float] | None = None  # from earlier runs, if there are any


@dataclass(frozen=True)
class StepStarted:
    path: str


@dataclass(frozen=True)
class StepEnded:
    step: StepRecord
    reused: bool = False


@dataclass(frozen=True)
class CallStarted:
    call: CallRecord


@dataclass(frozen=True)
class Charged:
    path: str
    spend: Spend


@dataclass(frozen=True)
class CallEnded:
    call: CallRecord
    spend: Spend


@dataclass(frozen=True)
class Notice:
    text: str


Event = RunStarted | StepStarted | StepEnded | CallStarted | Charged | CallEnded | Notice
Watcher = Callable[[Event], None]


@dataclass(frozen=True)
class Decision:
    approved: bool
    comment: str = ""


Decider = Callable[[Question], Awaitable[Decision | None]]  # None leaves the run paused
