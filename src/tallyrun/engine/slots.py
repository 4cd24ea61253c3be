"""Agent slots: one first-in-first-out queue for every process that shares the store."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from tallyrun.engine.events import Notice, Watcher
from tallyrun.store import books, leases
from tallyrun.store.database import retried
from tallyrun.store.leases import Lease

POLL_SECONDS = 0.2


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
    async def take(self) -> AsyncIterator[int]:
        """Wait for a slot. Gives its ticket."""
        self._wanted += 1
        try:
            await asyncio.sleep(0)  # siblings that start together all count in `demand`
            async with self._queued:
                ticket, ahead = self._join()
                try:
                    # The semaphore keeps this run's own tickets below that many.
                    if ahead >= self._size and self._emit:
                        self._emit(Notice("Waiting for agent slots that other runs are using."))
                        self._emit = None  # once is enough
                    while ahead >= int(self._allowed):
                        await self.change()
                        ahead = self._ahead(ticket)
                    yield ticket
                finally:
                    self._leave(ticket)
        finally:
            self._wanted -= 1
            self.changed()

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
            leases.reap(self._lease.store)
            self._reaped = time.monotonic()

    @retried
    def _join(self) -> tuple[int, int]:
        with self._lease.transaction(synced=False) as db:
            ticket = books.queue(db, self._lease.id)
            return ticket, books.ahead(db, ticket)

    @retried
    def _ahead(self, ticket: int) -> int:
        with self._lease.store.transaction() as db:
            return books.ahead(db, ticket)

    @retried
    def _leave(self, ticket: int) -> None:
        with self._lease.transaction(synced=False) as db:
            books.leave(db, ticket)
