"""Batches that a provider is working on, and what became of their requests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, func, select

from tallyrun.store import spending
from tallyrun.store.records import Spend
from tallyrun.store.tables import batch_requests, batches, runs


@dataclass(frozen=True)
class BatchRecord:
    """It is stored before it is submitted, and deleted when its results are stored."""

    id: str
    run: str
    runtime: str
    model: str
    group: str
    submitted: float
    holds: Mapping[str, float]  # by account
    held: float
    handle: Mapping[str, Any] | None = None  # None until the provider has confirmed it
    missed: float | None = None  # when it was first looked for at the provider, in vain
    cancelled: float | None = None


@dataclass(frozen=True)
class RequestRecord:
    id: str
    run: str
    batch: str
    call: int  # the attempt that is charged
    path: str
    round: int
    key: str
    accounts: Sequence[str]
    held: float
    output_limit: int
    turns: int  # that its agent may still need, this one included
    state: Literal["waiting", "answered", "failed"] = "waiting"
    reply: str = ""
    prefix: str | None = None  # the key of a cached prefix that it shares with others
    prefix_tokens: int = 0
    saved: float = 0  # dollars, against a direct request


@dataclass(frozen=True)
class PrefixRecord:
    """What became of a run's batched requests that share one prefix."""

    waiting: int = 0
    ended: int = 0
    saved: float = 0
    least_saved: float = 0  # by one of them


def add(db: Connection, batch: BatchRecord, requests: Sequence[RequestRecord]) -> None:
    db.execute(batches.insert(), vars(batch))
    db.execute(batch_requests.insert(), [vars(it) for it in requests])


def change(db: Connection, batch: str, **changes: Any) -> None:
    db.execute(batches.update().where(batches.c.id == batch), changes)


def of_run(db: Connection, run: str) -> list[BatchRecord]:
    rows = db.execute(select(batches).filter_by(run=run).order_by(batches.c.submitted))
    return [BatchRecord(**row._asdict()) for row in rows]


def waiting(db: Connection, run: str) -> list[RequestRecord]:
    rows = db.execute(select(batch_requests).filter_by(run=run, state="waiting"))
    return [RequestRecord(**row._asdict()) for row in rows]


def request(db: Connection, run: str, id: str) -> RequestRecord | None:
    row = db.execute(select(batch_requests).filter_by(run=run, id=id)).first()
    return RequestRecord(**row._asdict()) if row else None


def prefixes(db: Connection, run: str) -> dict[str, PrefixRecord]:
    prefix, state, saved = batch_requests.c["prefix", "state", "saved"]
    counts = func.count().filter(state == "waiting"), func.count().filter(state != "waiting")
    query = select(prefix, *counts, func.sum(saved), func.min(saved)).group_by(prefix)
    rows = db.execute(query.where(batch_requests.c.run == run, prefix.is_not(None)))
    return {key: PrefixRecord(*figures) for key, *figures in rows}


def unattended(db: Connection, machine: str | None) -> list[str]:
    """This machine's runs that have a batch, and that nothing will resume."""
    idle = runs.c.lease.is_(None), runs.c.resume_at.is_(None), runs.c.machine == machine
    return list(db.scalars(select(runs.c.id).where(runs.c.id.in_(select(batches.c.run)), *idle)))


def close(db: Connection, batch: str) -> bool:
    """Release its money. True for the one process that is to store its results."""
    return bool(db.execute(batches.delete().where(batches.c.id == batch)).rowcount)


def answer(db: Connection, asked: RequestRecord, reply: str, spend: Spend, saved: float) -> None:
    spending.charge(db, asked.call, asked.accounts, spend)
    changes = {"state": "answered", "reply": reply, "saved": saved}
    db.execute(batch_requests.update().filter_by(id=asked.id), changes)


def fail(db: Connection, id: str) -> None:
    db.execute(batch_requests.update().filter_by(id=id), {"state": "failed", "reply": ""})


def forget(db: Connection, id: str) -> None:
    """It never ran."""
    db.execute(batch_requests.delete().filter_by(id=id))


def forget_ended(db: Connection, run: str) -> None:
    ended = batch_requests.c.run == run, batch_requests.c.state != "waiting"
    db.execute(batch_requests.delete().where(*ended))
