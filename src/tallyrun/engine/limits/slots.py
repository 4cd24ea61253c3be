"""Agent slots: one first-in-first-out queue for every process that shares the store."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from sqlalchemy import Connection

from tallyrun.engine.events import Notice, Watcher
from tallyrun.store import leases, spending
from tallyrun.store.database import retried
from tallyrun.store.leases import Lease

POLL_SECONDS = 0.2

T = TypeVar("T")


@dataclass
class Slot(Generic[T]):
    ticket: int
    use: T
    left: bool = False  # its holder has given the ticket back, in a commit of its own


class Slots:
    def __init__(self, lease: Lease, size: int, emit: Watcher | None = None) -> None:
        self._lease = lease
        self._size = size
        self._emit = emit
        self._allowed = float(size)  # less while the provider is throttling us
        self._queued = asyncio.Semaphore(size)  # so that a wide fan-out cannot starve other runs
        self._changed = asyncio.Event()
        self._wanted = 0
        self._reaped = 0.0

    @property
    def demand(self) -> int:
        """How many calls this process would have running, if it could."""
        return min(self._wanted, int(self._allowed))

    @asynccontextmanager
    async def take(self, begin: Callable[[Connection], T]) -> AsyncIterator[Slot[T]]:
        """Wait for a slot. `begin` writes what it is for: if one is free, in the same commit."""
        self._wanted += 1
        try:
            await asyncio.sleep(0)  # siblings that start together all count in `demand`
            async with self._queued:
                ticket, ahead, slot = self._join(begin)
                try:
                    if not slot:
                        await self._wait(ticket, ahead)
                        slot = self._begin(ticket, begin)
                    yield slot
                finally:
                    if not (slot and slot.left):
                        self._leave(ticket)
        finally:
            self._wanted -= 1
            self.changed()

    async def _wait(self, ticket: int, ahead: int) -> None:
        # The semaphore keeps this run's own tickets below that many.
        if ahead >= self._size and self._emit:
            self._emit(Notice("Waiting for agent slots that other runs are using."))
            self._emit = None  # once is enough
        while ahead >= int(self._allowed):
            await self.change()
            ahead = self._ahead(ticket)

    def throttle(self) -> None:
        self._allowed = max(1, self._allowed / 2)

    def recover(self) -> None:
        self._allowed = min(self._size, self._allowed + 1 / self._allowed)

    def changed(self) -> None:
        """Wake the calls here that wait for a slot or for money."""
        self._changed.set()
        self._changed = asyncio.Event()

    async def change(self) -> None:
        """Wait until something changes here, or may have changed in another process."""
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await self._changed.wait()
                return
        if time.monotonic() > self._reaped + POLL_SECONDS:  # once for all that wait
            leases.reap(self._lease.store, urgent=True)
            self._reaped = time.monotonic()

    @retried
    def _join(self, begin: Callable[[Connection], T]) -> tuple[int, int, Slot[T] | None]:
        with self._lease.transaction(synced=False) as db:
            ticket = spending.queue(db, self._lease.id)
            ahead = spending.ahead(db, ticket)
            return ticket, ahead, Slot(ticket, begin(db)) if ahead < int(self._allowed) else None

    @retried
    def _begin(self, ticket: int, begin: Callable[[Connection], T]) -> Slot[T]:
        with self._lease.transaction(synced=False) as db:
            return Slot(ticket, begin(db))

    @retried
    def _ahead(self, ticket: int) -> int:
        with self._lease.store.transaction() as db:
            return spending.ahead(db, ticket)

    @retried
    def _leave(self, ticket: int) -> None:
        with self._lease.transaction(synced=False) as db:
            spending.leave(db, ticket)
