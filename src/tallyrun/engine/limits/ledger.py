"""Enforces the caps: spent + held <= cap, for a step, its run and the day."""

import asyncio
import math
import time
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from sqlalchemy import Connection

from tallyrun.engine.events import Charged, Notice, Watcher
from tallyrun.engine.limits.slots import Slots
from tallyrun.runtimes.prices import Usage
from tallyrun.runtimes.protocol import CallFailed, Model, Pause
from tallyrun.store import spending
from tallyrun.store.database import lock_writers, retried
from tallyrun.store.leases import Lease
from tallyrun.store.records import CallRecord, Spend
from tallyrun.store.spending import Balance
from tallyrun.util import money

# Output limits, in tokens. A call gets the first if its share of the money allows, waits for
# siblings rather than go under the second, and does not start under the third.
DEFAULT_OUTPUT, LOW_OUTPUT, MIN_OUTPUT = 16_000, 4_000, 256

# The part of a cap that stays free while a search runs, in case it is larger than was held for.
SEARCH_SPARE = 0.1

BATCH_WAIT = 300  # seconds until a run tries again for money that a batch has reserved


@dataclass(frozen=True)
class Cap:
    kind: Literal["step", "run", "day"]
    account: str
    usd: float


@dataclass
class Ledger:
    """What the calls of one run share."""

    lease: Lease
    slots: Slots
    day_usd: float
    emit: Watcher
    pretend: bool = False
    holders: set[int] = field(default_factory=set)  # the tickets here that hold money
    metering: set[int] = field(default_factory=set)  # the tickets here whose calls have not ended
    stop: Pause | None = None
    has_waited: bool = False  # for room under the day's cap, which it says once

    def check_stop(self) -> None:
        if self.stop:
            raise self.stop.with_traceback(None)

    async def drain(self, stop: Pause) -> None:
        """Refuse all further requests, and wait for the calls that may have one in flight."""
        self.stop, paying = stop, set(self.holders)
        self.slots.changed()
        while paying & self.metering:
            await self.slots.change()

    def day(self) -> Cap:
        return Cap("day", spending.today(self.lease.store, pretend=self.pretend), self.day_usd)

    def midnight(self) -> float:
        tomorrow = self.lease.store.now() + timedelta(days=1)
        return tomorrow.replace(hour=0, minute=0, second=0, microsecond=0).timestamp()


class Meter:
    """One call's side of the ledger. The protocol of the same name says how runtimes use it."""

    def __init__(
        self,
        ledger: Ledger,
        ticket: int,
        call: CallRecord,
        model: Model,
        caps: Sequence[Cap],
        output: range = range(MIN_OUTPUT, DEFAULT_OUTPUT + 1),
    ) -> None:
        self._ledger = ledger
        self._ticket = ticket
        self._call = call
        self.model = model
        self._own_caps = caps
        self._output = output
        self._held = 0.0
        self._extra_usage = False
        self.pause: Pause | None = None  # for the payer's later calls
        self.spend = Spend()
        self.limit: int | None = None  # the output limit last chosen
        self.deadline: asyncio.Timeout | None = None  # extended by time spent in `untimed`
        self.waited = 0.0  # seconds in `untimed`
        ledger.metering.add(ticket)

    @property
    def share(self) -> float:
        waiting = max(1, self._ledger.slots.demand - len(self._ledger.holders - {self._ticket}))
        own = f":{self._call.path}"  # nobody else spends from its own step's account meanwhile
        return min(
            room / (1 if cap.account.endswith(own) else waiting) for cap, room in self._rooms()
        )

    async def output_limit(self, worst: Callable[[int], float], *, searches: bool = False) -> int:
        def affordable(usd: float) -> int:
            return self._output.start - 1 + bisect_right(self._output, usd, key=worst)

        least, most = self._output[0], self._output[-1]
        limit = max(affordable(self.share), least, min(LOW_OUTPUT, most)) if worst(most) else most
        while short := await self._wait_for(worst(limit), searches):
            lower = min(limit - 1, affordable(min(room for _, room in self._rooms(searches))))
            if lower < least:
                raise _refusal(self._ledger, *short, worst(limit), worst(most), searches)
            limit = lower
        self.limit = limit
        return limit

    async def hold(self, usd: float, *, searches: bool = False) -> None:
        if short := await self._wait_for(usd, searches):
            raise _refusal(self._ledger, *short, usd, usd, searches)

    def try_hold(self, usd: float, *, searches: bool = False) -> bool:
        return not self._try(usd, waiting=False, searches=searches)

    def charge(self, usage: Usage, *, assumed: bool = False, model: Model | None = None) -> None:
        model = model or self.model
        usd = model.price.of(usage)
        spend = Spend(usd, usd if assumed else 0, usage.prompt, usage.output, usage.searches)
        self._book(spend, model)

    def answered_by(self, model: Model) -> None:
        self.model = model

    def on_extra_usage(self, pause: Pause | None) -> None:
        self._extra_usage, self.pause = True, pause

    def release(self) -> None:
        self._try(0, waiting=False)

    def close(self) -> None:
        """Book what is still held as assumed spend: it may have been used and not reported."""
        self._ledger.metering.discard(self._ticket)
        if self._held:
            self._book(Spend(self._held, assumed_usd=self._held), self.model)
        if self._extra_usage:
            self._book_extra_usage()

    @retried
    def _book_extra_usage(self) -> None:
        with self._ledger.lease.transaction() as db:
            spending.add_extra_usage(db, self._call.id, self.spend.usd)

    @retried
    def _book(self, spend: Spend, model: Model) -> None:
        left = max(0, self._held - spend.usd)
        with self._ledger.lease.transaction() as db:
            spending.charge(db, self._call.id, self._accounts(), spend, model.id)
            spending.hold(db, self._ticket, self._call.id, self._accounts(), left)
        self._now_holds(left)
        self.spend += spend
        self._ledger.emit(Charged(self._call.path, spend))

    def _caps(self) -> list[Cap]:
        return [*self._own_caps, self._ledger.day()]

    def _accounts(self) -> list[str]:
        return [cap.account for cap in self._caps()]

    def _balances(self, db: Connection) -> list[tuple[Cap, Balance]]:
        caps = self._caps()
        found = spending.balances(db, self._ticket, [cap.account for cap in caps])
        return list(zip(caps, found, strict=True))

    @retried
    def _rooms(self, searches: bool = False) -> list[tuple[Cap, float]]:
        with self._ledger.lease.store.transaction() as db:
            return [(cap, max(0, _room(cap, it, searches))) for cap, it in self._balances(db)]

    def _now_holds(self, usd: float) -> None:
        if usd < self._held:
            self._ledger.slots.changed()
        self._held = usd
        (self._ledger.holders.add if usd else self._ledger.holders.discard)(self._ticket)

    @retried
    def _try(
        self, usd: float, *, waiting: bool, searches: bool = False
    ) -> list[tuple[Cap, Balance]]:
        """Hold `usd`, or give the caps that have no room for it."""
        if not usd and not self._held:
            return []
        with self._ledger.lease.transaction() as db:
            found = []
            if usd > self._held or searches:
                lock_writers(db)
                found = self._balances(db)
            short = [
                (cap, balance) for cap, balance in found if usd > _room(cap, balance, searches)
            ]
            # A call that stops waiting will release its hold, so others may wait for that.
            may_fit = waiting and bool(short) and all(it.may_return for _, it in short)
            held = self._held if short else usd
            spending.hold(db, self._ticket, self._call.id, self._accounts(), held, may_fit)
        self._now_holds(held)
        return short

    async def _wait_for(self, usd: float, searches: bool) -> tuple[Cap, Balance] | None:
        """Hold `usd` as soon as siblings make room, or give the cap that never will have any."""
        while True:
            self._ledger.check_stop()
            if not (short := self._try(usd, waiting=True, searches=searches)):
                return None
            if never_fits := [(cap, it) for cap, it in short if not it.may_return]:
                if all(it.batched for _, it in never_fits):  # little of that is usually spent
                    detail = "It waits for money that is reserved for a batch."
                    raise Pause("batch", detail, until=time.time() + BATCH_WAIT)
                return next((cap, it) for cap, it in never_fits if not it.batched)
            if not self._ledger.has_waited and any(cap.kind == "day" for cap, _ in short):
                self._ledger.has_waited = True
                self._ledger.emit(
                    Notice("Waiting: other agents have reserved the rest of today's cap.")
                )
            await self.untimed(self._ledger.slots.change())

    async def untimed(self, wait: Awaitable[object]) -> None:
        deadline, began = self.deadline, time.monotonic()
        when = deadline.when() if deadline and not deadline.expired() else None
        if deadline and when is not None:
            deadline.reschedule(None)
        try:
            await wait
        finally:
            self.waited += (seconds := time.monotonic() - began)
            if deadline and when is not None:
                deadline.reschedule(when + seconds)


def _room(cap: Cap, balance: Balance, searches: bool) -> float:
    return cap.usd * (1 - SEARCH_SPARE * searches) - balance.spent - balance.held


def _refusal(
    ledger: Ledger, cap: Cap, balance: Balance, usd: float, ample: float, searches: bool
) -> Exception:
    """`usd` is the least that the next request must hold, and `ample` what it would like to."""
    least = (balance.spent + balance.held + usd) / (1 - SEARCH_SPARE * searches)
    needed = math.ceil(least * 100) / 100
    facts = f"${balance.spent:.2f} is spent and the next request could cost ${usd:.2f}"
    if searches:
        facts += ", or more, since it is a search"
    more = f"It needs at least ${max(0.01, needed - cap.usd):.2f} more"
    if cap.kind == "step":
        return CallFailed(
            f"It reached its own limit of {money.exact(cap.usd)}: {facts}. Raise `limits.usd` to "
            f"{needed:.2f} or more, or narrow the task."
        )
    if cap.kind == "run":
        detail = f"The run reached its cap of {money.exact(cap.usd)}: {facts}. {more}."
        return Pause("budget", detail, hold=ample)
    return Pause(
        "budget",
        f"Today's runs reached the day's cap of {money.exact(cap.usd)}: {facts}. {more}: "
        "resume tomorrow, or raise `day_usd` in your settings.",
        until=ledger.midnight(),
    )
