"""What running agents are doing, and what they wait for."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import exists, func, select

from tallyrun.store import texts
from tallyrun.store.database import Store, retried
from tallyrun.store.records import CallEvent, CallRecord
from tallyrun.store.tables import call_events, calls, runs, tickets


@dataclass(frozen=True)
class Activity:
    call: CallRecord
    latest: CallEvent | None  # what it last said, or its last tool call
    waits_for_money: bool  # that other calls have reserved


@retried
def of_calls(store: Store, run: str, running: Sequence[CallRecord]) -> list[Activity]:
    events, found = call_events.c, []
    shown = events.run == run, events.kind.in_(("said", "begun", "used"))
    newest = select(*events["kind", "data", "time"]).where(*shown).order_by(events.number.desc())
    waiting = waiting_for_money(store)
    with store.transaction() as db:
        for call in running:
            row = db.execute(newest.where(events.attempt == call.attempt).limit(1)).first()
            data = texts.unpack(db, run, [row.data])[0] if row else {}
            latest = CallEvent(row.kind, data, row.time) if row else None
            found.append(Activity(call, latest, call.id in waiting))
    return found


@retried
def waiting_for_money(store: Store) -> set[int]:
    """The calls that wait for what other calls have reserved."""
    with store.transaction() as db:
        return set(db.scalars(select(tickets.c.call).where(tickets.c.waiting)))


@retried
def queued(store: Store, lease: str) -> int:
    """How many of a process's agents have a place in the queue, and have not started."""
    places = select(func.count()).where(tickets.c.lease == lease)
    started = select(func.count()).where(calls.c.lease == lease, calls.c.outcome == "running")
    query = select(places.scalar_subquery() - started.scalar_subquery())
    with store.transaction() as db:
        return max(0, db.execute(query).scalar_one())


@retried
def held_up(store: Store, ids: Sequence[str]) -> set[str]:
    """Of these runs, those whose agents all wait for money or for a slot."""
    waiting = select(tickets.c.call).where(tickets.c.waiting)
    theirs = calls.c.lease == runs.c.lease, calls.c.run == runs.c.id
    working = exists().where(*theirs, calls.c.outcome == "running", calls.c.id.not_in(waiting))
    query = select(runs.c.id).join(tickets, tickets.c.lease == runs.c.lease)
    with store.transaction() as db:
        return set(db.scalars(query.where(runs.c.id.in_(ids), ~working)))
