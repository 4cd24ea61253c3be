"""What running agents are doing, and what they wait for."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import func, select

from tallyrun.store import texts
from tallyrun.store.database import Store, retried
from tallyrun.store.records import CallEvent, CallRecord
from tallyrun.store.tables import call_events, tickets


@dataclass(frozen=True)
class Activity:
    call: CallRecord
    latest: CallEvent | None  # what it last said, or its last tool call
    waits_for_money: bool  # that other calls have reserved


@retried
def of_calls(store: Store, run: str, calls: Sequence[CallRecord]) -> list[Activity]:
    events, found = call_events.c, []
    shown = events.run == run, events.kind.in_(("said", "begun", "used"))
    newest = select(*events["kind", "data", "time"]).where(*shown).order_by(events.number.desc())
    with store.transaction() as db:
        waiting = set(db.scalars(select(tickets.c.call).where(tickets.c.waiting)))
        for call in calls:
            row = db.execute(newest.where(events.attempt == call.attempt).limit(1)).first()
            data = texts.unpack(db, run, [row.data])[0] if row else {}
            latest = CallEvent(row.kind, data, row.time) if row else None
            found.append(Activity(call, latest, call.id in waiting))
    return found


@retried
def queued(store: Store, lease: str) -> int:
    """How many of a process's agents have a place in the queue, and have not started."""
    query = select(func.count()).where(tickets.c.lease == lease, tickets.c.call.is_(None))
    with store.transaction() as db:
        return db.execute(query).scalar_one()
