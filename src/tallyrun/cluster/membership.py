"""Which workers are alive or dead, and which runs are waiting for one.

A worker is dead once its lease has ended. store/leases.py says when that is.
"""

import time
from dataclasses import dataclass
from functools import cache
from importlib import metadata

from sqlalchemy import ColumnElement, Connection, column, select, table

from tallyrun.errors import UsageError
from tallyrun.notes import Paused
from tallyrun.store.database import Store, lock_writers, retried
from tallyrun.store.leases import Lease, clock
from tallyrun.store.tables import leases, runs

# DBOS's table. Read through the store, which retries while Postgres restarts and has a timeout.
WORKFLOWS = table(
    "workflow_status",
    *map(column, ("workflow_uuid", "status", "executor_id", "application_version")),
    schema="dbos",
).c


@cache
def version() -> str:
    return metadata.version("tallyrun")


@dataclass(frozen=True)
class Waiting:
    """A run that nobody is driving."""

    id: str
    machine: str
    workspace: str
    reason: str | None


def register(lease: Lease) -> None:
    with lease.transaction() as db:
        lock_writers(db)
        _machines(lease.store, db)
        mine = leases.update().where(leases.c.id == lease.id)
        db.execute(mine, {"machine": lease.store.machine, "version": version()})


@retried
def withdraw(lease: Lease) -> None:
    """Stop routing runs to this worker."""
    with lease.transaction() as db:
        db.execute(leases.update().where(leases.c.id == lease.id), {"machine": None})


@retried
def machines(store: Store) -> set[str]:
    """The machines with a live worker. Raises UsageError if one runs another version."""
    with store.transaction() as db:
        return _machines(store, db)


def _machines(store: Store, db: Connection) -> set[str]:
    alive = (leases.c.machine.is_not(None), leases.c.expires > clock(store))
    found = db.execute(select(leases.c.machine, leases.c.version).where(*alive)).all()
    for machine, theirs in found:
        if theirs != version():
            raise UsageError(
                f"This is tallyrun {version()}, but the worker on {machine} is {theirs}. Install "
                "one version everywhere: stop all workers, upgrade, then start them again."
            )
    return {machine for machine, _ in found}


@retried
def dead_workers(store: Store) -> list[str]:
    """The workers that have unfinished work but no lease. DBOS does not notice them by itself."""
    query = select(WORKFLOWS.executor_id).where(
        WORKFLOWS.status == "PENDING",
        WORKFLOWS.application_version == version(),
        WORKFLOWS.executor_id.not_in(select(leases.c.id)),
    )
    with store.transaction() as db:
        return list(db.scalars(query.distinct()))


def due() -> ColumnElement[bool]:
    """The runs that workers take up by themselves."""
    ready = (runs.c.outcome == "running") | (runs.c.outcome == "paused") & (
        (runs.c.reason == "workspace") | (runs.c.resume_at <= time.time())
    )
    return runs.c.cluster & runs.c.lease.is_(None) & ~runs.c.stop & ready


@retried
def waiting(store: Store) -> list[Waiting]:
    query = select(*runs.c["id", "machine", "workspace", "reason"]).where(due())
    with store.transaction() as db:
        return [Waiting(*row) for row in db.execute(query.order_by(runs.c.started))]


@retried
def active_caps(store: Store, among: set[str]) -> dict[str, float]:
    """The runs whose calls are still wanted, with their caps."""
    wanted = (runs.c.id.in_(among), runs.c.outcome == "running", ~runs.c.stop)
    with store.transaction() as db:
        found = db.execute(select(runs.c.id, runs.c.cap_usd).where(*wanted))
        return {row.id: row.cap_usd for row in found}


@retried
def give_up(store: Store, run: str, why: str) -> None:
    """Pause a run so that only a person resumes it."""
    paused = {"outcome": "paused", "reason": "interrupted", "resume_at": None, "ended": time.time()}
    with store.transaction() as db:
        this = runs.update().where(runs.c.id == run, due())
        db.execute(this, {**paused, "notes": [Paused("", f"On {store.machine}: {why}")]})
