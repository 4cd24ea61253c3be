"""The ledger's rows. A ticket is a call's place in the queue for slots, and holds its reservation.

The rules that use these rows are in `engine/limits/`.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from sqlalchemy import Connection, bindparam, func, select

from tallyrun.store import daily_spend
from tallyrun.store.database import Store, lock_writers, upsert
from tallyrun.store.records import Spend
from tallyrun.store.tables import accounts, batches, calls, charges, quota_pauses, tickets

BATCH_SECONDS = 25 * 3600  # by then a batch has ended, and is no risk to a later day's cap
_EXTRA_USAGE = "{}:/extra usage"  # an account of a run; no step's path starts with a slash

# Every call runs these, and building a statement takes longer than running it.
_QUEUE = tickets.insert().values(held=0, waiting=False, accounts=[]).returning(tickets.c.id)
_AHEAD = select(func.count()).where(tickets.c.id < bindparam("ticket"))
_LEAVE = tickets.delete().where(tickets.c.id == bindparam("ticket"))
_QUOTA_PAUSE = select(quota_pauses).where(
    quota_pauses.c.payer == bindparam("payer"), quota_pauses.c.until > bindparam("now")
)


@dataclass(frozen=True)
class Balance:
    """An account, as one call sees it."""

    spent: float
    held: float  # by other calls
    may_return: bool  # one of those is running, and so may release part of its reservation
    batched: float = 0  # the part of `held` that waits in batches


def today(store: Store, *, pretend: bool = False) -> str:
    """The name of the day's account. A script's pretend dollars have a separate one."""
    return f"{'pretend ' * pretend}{store.now().date()}"


def queue(db: Connection, lease: str) -> int:
    lock_writers(db)  # so that no lower id can appear after this one has counted those ahead
    return int(db.execute(_QUEUE, {"lease": lease}).scalar_one())


def ahead(db: Connection, ticket: int) -> int:
    return db.execute(_AHEAD, {"ticket": ticket}).scalar_one()


def leave(db: Connection, ticket: int) -> None:
    db.execute(_LEAVE, {"ticket": ticket})


def balances(db: Connection, ticket: int, names: Sequence[str]) -> list[Balance]:
    """The last name is today's. Under `lock_writers`, they stay valid until the commit."""
    others = db.execute(select(tickets).where(tickets.c.held > 0, tickets.c.id != ticket)).all()
    rows = db.execute(select(accounts).where(accounts.c.name.in_(names)))
    spent = {row.name: row.spent for row in rows}
    sent = db.execute(select(*batches.c["submitted", "held", "holds"])).all()

    def balance(name: str) -> Balance:
        if name == names[-1]:  # money held before midnight may be spent after it
            holders = [row for row in others if _pretend(row.accounts[-1]) == _pretend(name)]
            recent = (row.held for row in sent if row.submitted > time.time() - BATCH_SECONDS)
            batched = 0 if _pretend(name) else sum(recent)
        else:
            holders = [row for row in others if name in row.accounts]
            batched = sum(row.holds.get(name, 0) for row in sent)
        running = any(not row.waiting for row in holders)
        held = batched + sum(row.held for row in holders)
        return Balance(spent.get(name, 0), held, running, batched)

    return [balance(name) for name in names]


def _pretend(day: str) -> bool:
    return day.startswith("pretend")


def hold(
    db: Connection, ticket: int, call: int, names: Sequence[str], usd: float, waiting: bool = False
) -> None:
    mine = tickets.update().where(tickets.c.id == ticket)
    db.execute(mine.values(call=call, accounts=names, held=usd, waiting=waiting))


def charge(
    db: Connection, call: int, names: Sequence[str], spend: Spend, model: str | None = None
) -> None:
    """Charge a call and each of its accounts. The last account is the day's."""
    made = db.execute(select(*calls.c["run", "path", "model"]).where(calls.c.id == call)).one()
    row = {
        "run": made.run,
        "path": made.path,
        "model": model or made.model,
        "call": call,
        "day": names[-1],
        "usd": spend.usd,
        "assumed": bool(spend.assumed_usd),
        "input_tokens": spend.input_tokens,
        "output_tokens": spend.output_tokens,
        "searches": spend.searches,
    }
    db.execute(charges.insert(), row)
    _add(db, names, spend.usd)
    if not _pretend(names[-1]):
        daily_spend.add(db, names[-1], made.run, made.path, row["model"], spend)


def by_day(store: Store, days: Sequence[date]) -> dict[date, float]:
    """Real dollars. Unlike its charges, a day's account outlasts `prune`."""
    query = select(accounts).where(accounts.c.name.in_([str(it) for it in days]))
    with store.transaction() as db:
        spent = {row.name: row.spent for row in db.execute(query)}
    return {day: spent.get(str(day), 0.0) for day in days}


def by_call(store: Store, run: str) -> list[tuple[str, str, float, int]]:
    """For each call of a run that was charged: its path, outcome, dollars and number of charges."""
    query = (
        select(calls.c.path, calls.c.outcome, func.sum(charges.c.usd), func.count())
        .join_from(charges, calls, charges.c.call == calls.c.id)
        .where(charges.c.run == run)
        .group_by(calls.c.id)
    )
    with store.transaction() as db:
        return [(path, outcome, usd, count) for path, outcome, usd, count in db.execute(query)]


def add_extra_usage(db: Connection, call: int, usd: float) -> None:
    """Mark what a call was charged as billed beyond a subscription."""
    run = db.scalar(select(calls.c.run).where(calls.c.id == call))
    _add(db, [_EXTRA_USAGE.format(run)], usd)


def extra_usage(db: Connection, run: str) -> float:
    return db.scalar(select(accounts.c.spent).filter_by(name=_EXTRA_USAGE.format(run))) or 0


def _add(db: Connection, names: Sequence[str], usd: float) -> None:
    lock_writers(db)
    add = upsert(db, accounts).on_conflict_do_update(
        index_elements=["name"], set_={"spent": accounts.c.spent + usd}
    )
    db.execute(add, [{"name": name, "spent": usd} for name in set(names)])


def write_off(db: Connection, lease: str) -> None:
    """A crashed process's reserved budget counts as spent: its real usage is unknown."""
    lock_writers(db)
    gone = tickets.delete().where(tickets.c.lease == lease).returning(tickets)
    for row in db.execute(gone).all():
        if row.held:
            charge(db, row.call, row.accounts, Spend(row.held, assumed_usd=row.held))


def quota_pause(db: Connection, payer: str) -> tuple[float, str] | None:
    """Until when, and why."""
    row = db.execute(_QUOTA_PAUSE, {"payer": payer, "now": time.time()}).first()
    return (row.until, row.detail) if row else None


def pause_payer(db: Connection, payer: str, until: float, detail: str) -> None:
    lock_writers(db)
    db.execute(quota_pauses.delete().where(quota_pauses.c.payer == payer))
    db.execute(quota_pauses.insert(), {"payer": payer, "until": until, "detail": detail})
