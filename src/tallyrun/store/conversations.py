"""Agent calls with all that happened in them. A conversation is a chain of such attempts."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, select

from tallyrun.store import texts
from tallyrun.store.database import Store, batches, retried
from tallyrun.store.records import CallEvent, CallRecord
from tallyrun.store.tables import call_events, calls

COLUMNS = [column for column in calls.c if column.name not in ("run", "lease")]
_WITHOUT_PROMPTS = [column for column in COLUMNS if column.name not in ("system", "prompt")]


def add_events(db: Connection, run: str, call: CallRecord, new: Sequence[CallEvent]) -> None:
    """They follow `call.events`."""
    own = {"run": run, "attempt": call.attempt, "path": call.path}
    data = texts.pack(db, run, [it.data for it in new])
    rows = [
        {**own, **vars(event), "number": number, "data": packed}
        for number, (event, packed) in enumerate(zip(new, data, strict=True), len(call.events))
    ]
    db.execute(call_events.insert(), rows)


def read(db: Connection, run: str, *which: ColumnElement[bool]) -> list[CallRecord]:
    """Calls in order, for showing: without the entries that only a runtime can read."""
    query = select(*COLUMNS).where(calls.c.run == run, *which).order_by(calls.c.id)
    if not (rows := db.execute(query).all()):
        return []
    prompts = texts.unpack(db, run, [[row.system, row.prompt] for row in rows])
    events = _events(db, run, [row.attempt for row in rows], call_events.c.kind != "entries")
    return [
        CallRecord(
            **row._asdict() | {"system": system, "prompt": prompt}, events=events[row.attempt]
        )
        for row, (system, prompt) in zip(rows, prompts, strict=True)
    ]


@retried
def chain(store: Store, run: str, attempt: str | None) -> list[CallRecord]:
    """An attempt and those that led to it, oldest first, with every event and no prompts.

    It may start in another run, and is cut short if that was pruned.
    """
    rows: list[Row[Any]] = []
    query = select(calls.c.run, *_WITHOUT_PROMPTS).where(calls.c.attempt == bindparam("it"))
    query = query.order_by((calls.c.run == run).desc())
    with store.transaction() as db:
        while attempt and (row := db.execute(query, {"it": attempt}).first()):
            rows.append(row)
            attempt = row.parent
        return _with_every_event(db, rows[::-1])


@retried
def others(store: Store, run: str, path: str, besides: Sequence[CallRecord]) -> list[CallRecord]:
    """A step's other attempts, such as those made before its inputs changed."""
    known = {it.attempt for it in besides}
    query = select(calls.c.run, *_WITHOUT_PROMPTS).where(calls.c.run == run, calls.c.path == path)
    with store.transaction() as db:
        rows = db.execute(query.order_by(calls.c.id)).all()
        return _with_every_event(db, [row for row in rows if row.attempt not in known])


def _with_every_event(db: Connection, rows: Sequence[Row[Any]]) -> list[CallRecord]:
    events = {
        run: _events(db, run, [row.attempt for row in rows if row.run == run])
        for run in {row.run for row in rows}
    }
    found = []
    for row in rows:
        columns = row._asdict()
        own = events[columns.pop("run")][row.attempt]
        found.append(CallRecord(**columns, system="", prompt="", events=own))
    return found


def _events(
    db: Connection, run: str, attempts: Sequence[str], *which: ColumnElement[bool]
) -> dict[str, list[CallEvent]]:
    query = select(*call_events.c["attempt", "kind", "time", "data"])
    query = query.where(call_events.c.run == run, *which).order_by(call_events.c.number)
    found = defaultdict(list)
    for some in batches(attempts):
        rows = db.execute(query.where(call_events.c.attempt.in_(some))).all()
        for row, data in zip(rows, texts.unpack(db, run, [it.data for it in rows]), strict=True):
            found[row.attempt].append(CallEvent(row.kind, data, row.time))
    return found
