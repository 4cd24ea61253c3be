"""Finding the runs that `prune` may delete, and deleting them."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from tallyrun.store import daily_spend, schedules
from tallyrun.store.tables import accounts, metadata, runs


@dataclass(frozen=True)
class OldRun:
    id: str
    outcome: str
    ended: float
    workspace: str
    folder: str


def old_runs(db: Connection, before: float, paused: bool) -> list[OldRun]:
    """Oldest first. Two kinds are kept: a run that an unfinished run may yet copy from,
    and a schedule's last run, if it says where `rotate` stands.
    """
    over = ["complete", "degraded", "failed", *["paused"] * paused]
    old = runs.c.outcome.in_(over) & runs.c.lease.is_(None) & (runs.c.ended < before)
    query = select(*runs.c["id", "outcome", "ended", "workspace", "folder"]).where(old)
    last = schedules.last_rotated(db)
    found = [OldRun(*row) for row in db.execute(query.order_by(runs.c.ended)) if row.id not in last]
    # A revision that is resumed without its ancestor would repeat the effects of earlier steps.
    revision = runs.c.options["revision", "first"].as_string().is_not(None)
    unfinished = select(runs.c.id, runs.c.options["ancestor", "run"].as_string()).where(
        runs.c.outcome.in_(("running", "paused")) | (revision & (runs.c.outcome != "complete"))
    )
    going = {it.id for it in found}
    needed = {ancestor for heir, ancestor in db.execute(unfinished) if heir not in going}
    return [it for it in found if it.id not in needed]


def all_ids(db: Connection) -> set[str]:
    return set(db.scalars(select(runs.c.id)))


def all_workspaces(db: Connection) -> set[str]:
    return set(db.scalars(select(runs.c.workspace).distinct()))


def hold(db: Connection, run: OldRun, lease: str) -> bool:
    """Keep anyone from resuming it. False if someone has, since it was found."""
    same = (runs.c.id == run.id) & runs.c.lease.is_(None) & (runs.c.ended == run.ended)
    return bool(db.execute(runs.update().where(same), {"lease": lease}).rowcount)


def release(db: Connection, run: str) -> None:
    db.execute(runs.update().where(runs.c.id == run), {"lease": None})


def forget(db: Connection, run: str) -> None:
    """Each day's account stays, and so does the time up to which a schedule is dealt with."""
    daily_spend.forget_run(db, run)
    for table in metadata.tables.values():
        if "run" in table.c:
            db.execute(table.delete().where(table.c.run == run))
    prefix = f"{run}:"  # of its steps' accounts
    own = (accounts.c.name == run) | accounts.c.name.startswith(prefix, autoescape=True)
    db.execute(accounts.delete().where(own))
    db.execute(runs.delete().where(runs.c.id == run))
