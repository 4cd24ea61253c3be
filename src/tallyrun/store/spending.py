"""The ledger's rows. A ticket is a call's place in the queue for slots, and holds its reservation.

The rules that use these rows are in `engine/limits/`.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, func, select

from tallyrun.store.database import Store, lock_writers
from tallyrun.store.records import Spend
from tallyrun.store.tables import accounts, calls, charges, quota_pauses, tickets

_EXTRA_USAGE = "{}:/extra usage"  # an account of a run; no step's path starts with a slash

_HOLDERS = select(tickets).where(tickets.c.held > 0, tickets.c.id != bindparam("ticket"))
_SPENT = select(accounts).where(accounts.c.name.in_(bindparam("names", expanding=True)))
_MADE = select(calls.c.run, calls.c.path, calls.c.model).where(calls.c.id == bindparam("call"))
_CHARGE = charges.insert()
_ADD = (
    accounts.update()
    .where(accounts.c.name.in_(bindparam("names", expanding=True)))
    .values(spent=accounts.c.spent + bindparam("usd"))
    .returning(accounts.c.name)
)


@dataclass(frozen=True)
class Balance:
    """An account, as one call sees it."""

    spent: float
    held: float  # by other calls
    may_return: bool  # one of those is running, and so may release part of its reservation


def today(store: Store, *, pretend: bool = False) -> str:
    """The name of the day's account. A script's pretend dollars have a separate one."""
    return f"{'pretend ' * pretend}{store.now().date()}"


def queue(db: Connection, lease: str) -> int:
    lock_writers(db)  # so that no lower id can appear after this one has counted those ahead
    ticket = tickets.insert().values(lease=lease, held=0, waiting=False, accounts=[])
    return int(db.execute(ticket.returning(tickets.c.id)).scalar_one())


def ahead(db: Connection, ticket: int) -> int:
    return db.execute(select(func.count()).where(tickets.c.id < ticket)).scalar_one()


def leave(db: Connection, ticket: int) -> None:
    db.execute(tickets.delete().where(tickets.c.id == ticket))


def balances(db: Connection, ticket: int, names: Sequence[str]) -> list[Balance]:
    """The last name is today's. Under `lock_writers`, they stay valid until the commit."""
    others = db.execute(_HOLDERS, {"ticket": ticket}).all()
    spent = {row.name: row.spent for row in db.execute(_SPENT, {"names": names})}

    def balance(name: str) -> Balance:
        if name == names[-1]:  # money held before midnight may be spent after it
            holders = [row for row in others if _pretend(row.accounts[-1]) == _pretend(name)]
        else:
            holders = [row for row in others if name in row.accounts]
        running = any(not row.waiting for row in holders)
        return Balance(spent.get(name, 0), sum(row.held for row in holders), running)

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
    made = db.execute(_MADE, {"call": call})
    row: Mapping[str, object] = {
        **made.one()._asdict(),
        **({"model": model} if model else {}),
        "call": call,
        "day": names[-1],
        "usd": spend.usd,
        "assumed": bool(spend.assumed_usd),
        "input_tokens": spend.input_tokens,
        "output_tokens": spend.output_tokens,
        "searches": spend.searches,
    }
    db.execute(_CHARGE, row)
    _add(db, names, spend.usd)


def add_extra_usage(db: Connection, call: int, usd: float) -> None:
    """Mark what a call was charged as billed beyond a subscription."""
    _add(db, [_EXTRA_USAGE.format(db.execute(_MADE, {"call": call}).one().run)], usd)


def extra_usage(db: Connection, run: str) -> float:
    return sum(row.spent for row in db.execute(_SPENT, {"names": [_EXTRA_USAGE.format(run)]}))


def _add(db: Connection, names: Sequence[str], usd: float) -> None:
    lock_writers(db)
    known = db.scalars(_ADD, {"names": names, "usd": usd}).all()
    for name in set(names).difference(known):
        db.execute(accounts.insert(), {"name": name, "spent": usd})


def write_off(db: Connection, lease: str) -> None:
    """A crashed process's reserved budget counts as spent: its real usage is unknown."""
    lock_writers(db)
    for row in db.execute(
        tickets.delete().where(tickets.c.lease == lease).returning(tickets)
    ).all():
        if row.held:
            charge(db, row.call, row.accounts, Spend(row.held, assumed_usd=row.held))


def quota_pause(db: Connection, payer: str) -> tuple[float, str] | None:
    """Until when, and why."""
    current = (quota_pauses.c.payer == payer) & (quota_pauses.c.until > time.time())
    row = db.execute(select(quota_pauses).where(current)).first()
    return (row.until, row.detail) if row else None


def pause_payer(db: Connection, payer: str, until: float, detail: str) -> None:
    lock_writers(db)
    db.execute(quota_pauses.delete().where(quota_pauses.c.payer == payer))
    db.execute(quota_pauses.insert(), {"payer": payer, "until": until, "detail": detail})
