"""What the owner of a run writes as it goes. Paid work is on disk when its write returns."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, Text, bindparam, literal, select

from tallyrun.errors import UsageError
from tallyrun.notes import Paused
from tallyrun.store import conversations, spending, texts
from tallyrun.store.database import Store, retried
from tallyrun.store.leases import Lease
from tallyrun.store.queries import STEP_COLUMNS, in_range, spend_of_call
from tallyrun.store.records import CallEvent, CallRecord, RunRecord, Spend, StepRecord, within
from tallyrun.store.tables import call_events, calls, decisions, runs, steps

_ENDING = ("model", "outcome", "ended", "waited", "output_limit", "commit_id", "error", "answer")

# Every step runs these, and building a statement takes longer than running it.
_THE_STEP = steps.c.run == bindparam("run"), steps.c.path == bindparam("path")
_READ_STEP = select(*STEP_COLUMNS).where(*_THE_STEP)
_DELETE_STEP = steps.delete().where(*_THE_STEP)
_OPEN_CALL = calls.insert().returning(calls.c.id)
_CLOSE_CALL = calls.update().where(calls.c.id == bindparam("call"))

CANCELLED = "Cancelled. Finished work is kept."
PAUSED = runs.c.outcome == "paused"  # conditions for `Journal.claim`
NOT_CANCELLED = ~runs.c.stop


class Taken(UsageError):
    """The run has an owner already."""


@retried
def ask_to_stop(store: Store, run: str) -> None:
    """Set the flag that the run's owner polls. A paused run will no longer resume by itself."""
    this = runs.update().where(runs.c.id == run)
    paused = {"outcome": "paused", "reason": "interrupted", "notes": [Paused("", CANCELLED)]}
    with store.transaction() as db:
        db.execute(this, {"stop": True, "resume_at": None})
        queued = this.where(runs.c.outcome == "running", runs.c.lease.is_(None))  # for a worker
        db.execute(queued, {**paused, "ended": time.time()})
        db.execute(this.where(runs.c.reason == "batch"), paused)


@retried
def calling(store: Store, run: str) -> bool:
    """Whether any process has an agent call running for the run."""
    running = select(calls.c.id).where(calls.c.run == run, calls.c.outcome == "running")
    with store.transaction() as db:
        return db.scalar(running.limit(1)) is not None


class Journal:
    def __init__(self, lease: Lease, run: str) -> None:
        self.lease = lease
        self.run = run

    @retried
    def create(self, record: RunRecord) -> None:
        with self.lease.transaction() as db:
            db.execute(runs.insert(), {**vars(record), "lease": self.lease.id})

    @retried
    def claim(self, *only_if: ColumnElement[bool], **changes: Any) -> None:
        """Become the run's one owner."""
        free = runs.update().where(runs.c.id == self.run, runs.c.lease.is_(None), *only_if)
        reset: dict[str, Any] = {
            "outcome": "running",
            "reason": None,
            "resume_at": None,
            "ended": None,
            "notes": [],
            "stop": False,
        }
        with self.lease.transaction() as db:
            if not db.execute(free, {**reset, **changes, "lease": self.lease.id}).rowcount:
                raise Taken(
                    f"Another process is running {self.run}. Wait for it, or stop it first."
                )

    @retried
    def update(self, **changes: Any) -> None:
        with self.lease.transaction() as db:
            db.execute(runs.update().where(runs.c.id == self.run), changes)

    @retried
    def step(self, path: str) -> StepRecord | None:
        with self.lease.store.transaction() as db:
            row = db.execute(_READ_STEP, {"run": self.run, "path": path}).first()
        return StepRecord(**row._asdict()) if row else None

    @retried
    def save(self, step: StepRecord, *, synced: bool = True) -> None:
        with self.lease.transaction(synced=synced) as db:
            db.execute(_DELETE_STEP, {"run": self.run, "path": step.path})
            db.execute(steps.insert(), {**vars(step), "run": self.run})

    @retried
    def reopen(self, paths: Collection[str]) -> None:
        """Mark these steps to be tried again when the run resumes."""
        with self.lease.transaction() as db:
            for path in paths:
                db.execute(steps.update().filter_by(run=self.run, path=path), {"final": False})

    @retried
    def calls(self, path: str, round: int, key: str) -> list[CallRecord]:
        same = calls.c.path == path, calls.c.round == round, calls.c.key == key
        with self.lease.store.transaction() as db:
            return conversations.read(db, self.run, *same)

    @retried
    def keys(self, path: str, round: int) -> list[str]:
        """Of the attempts there, oldest first."""
        query = select(calls.c.key).filter_by(run=self.run, path=path, round=round)
        with self.lease.store.transaction() as db:
            return list(db.scalars(query.order_by(calls.c.id)))

    def spend(self, call: int) -> Spend:
        return spend_of_call(self.lease.store, self.run, call)

    @retried
    def stop_asked(self) -> bool:
        with self.lease.store.transaction() as db:
            return bool(db.scalar(select(runs.c.stop).where(runs.c.id == self.run)))

    @retried
    def pause_payer(self, payer: str, until: float, detail: str) -> None:
        with self.lease.transaction() as db:
            spending.pause_payer(db, payer, until, detail)

    def open_call(self, db: Connection, call: CallRecord) -> CallRecord:
        """`db` need not be synced, because the reservation that follows is."""
        row = {**vars(call), "run": self.run, "lease": self.lease.id}
        del row["id"], row["events"]
        row["system"], row["prompt"] = texts.pack(db, self.run, [call.system, call.prompt])
        return replace(call, id=db.execute(_OPEN_CALL, row).scalar_one())

    @retried
    def add_events(self, call: CallRecord, new: Sequence[CallEvent], synced: bool = True) -> None:
        with self.lease.transaction(synced=synced) as db:
            conversations.add_events(db, self.run, call, new)

    @retried
    def close_call(self, call: CallRecord, ticket: int | None = None) -> None:
        """With its `ticket`, the slot is given back too."""
        with self.lease.transaction() as db:
            ending = {name: getattr(call, name) for name in _ENDING}
            db.execute(_CLOSE_CALL, {"call": call.id, **ending})
            if ticket is not None:
                spending.leave(db, ticket)


def _copy(
    db: Connection, table: Table, source: str, target: str, *which: ColumnElement[bool]
) -> None:
    kept = [column for column in table.c if column.name not in ("id", "run")]
    rows = select(literal(target, Text), *kept).where(table.c.run == source, *which)
    ordered = rows.order_by(table.c.get("started"))
    db.execute(table.insert().from_select([table.c.run, *kept], ordered))


def _copy_calls(db: Connection, source: str, target: str, *which: ColumnElement[bool]) -> None:
    """In place of those that the target has, and with their events and texts."""
    theirs, replaced = (
        call_events.c.attempt.in_(select(calls.c.attempt).where(calls.c.run == run, *which))
        for run in (source, target)
    )
    db.execute(call_events.delete().where(call_events.c.run == target, replaced))
    db.execute(calls.delete().where(calls.c.run == target, *which))
    _copy(db, calls, source, target, *which)
    _copy(db, call_events, source, target, theirs)
    prompts = db.execute(select(*calls.c["system", "prompt"]).where(calls.c.run == source, *which))
    packed = [list(row) for row in prompts]
    packed += db.scalars(select(call_events.c.data).where(call_events.c.run == source, theirs))
    texts.copy(db, source, target, packed)


@dataclass(frozen=True)
class Ancestor:
    run: str
    redo: str  # the step that is done again whether or not it has changed

    def step(self, db: Connection, path: str, key: str) -> StepRecord | None:
        if within(path, self.redo) or within(self.redo, path):
            return None
        same = steps.c.run == self.run, steps.c.path == path, steps.c.key == key
        row = db.execute(select(*STEP_COLUMNS).where(*same)).first()
        return StepRecord(**row._asdict()) if row else None

    def copy_step(self, db: Connection, target: str, path: str) -> None:
        """Copy its calls, checks, reviews and decisions, so that the new run stands alone."""
        for table in (steps, calls, decisions):
            # Two statements and no OR, so that each is one look-up in an index.
            rounds = in_range(table.c.path, f"{path}/round", f"{path}/rounde")
            for which in [rounds] if table is steps else [table.c.path == path, rounds]:
                if table is calls:
                    _copy_calls(db, self.run, target, which)
                else:
                    db.execute(table.delete().where(table.c.run == target, which))
                    _copy(db, table, self.run, target, which)

    def copy_call(self, db: Connection, target: str, path: str, round: int, key: str) -> None:
        if not within(path, self.redo):
            same = calls.c.path == path, calls.c.round == round, calls.c.key == key
            _copy_calls(db, self.run, target, *same)
