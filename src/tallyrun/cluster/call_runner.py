"""A worker's side of agent calls: the engine's own, under this worker's lease and credentials."""

import asyncio
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tallyrun.cluster import membership, messages, run_settings
from tallyrun.engine.events import CallEnded, Event, Notice
from tallyrun.engine.state import RunState
from tallyrun.errors import UsageError
from tallyrun.runtimes import make_runtime
from tallyrun.runtimes.protocol import CallFailed, Pause
from tallyrun.settings import Settings
from tallyrun.store import queries
from tallyrun.store.journal import Journal
from tallyrun.store.leases import Lease

IDLE_SECONDS = 60


@dataclass
class _Guest:
    """One driver's turn at a run. A pause holds for its calls, and not for those after a resume."""

    state: RunState
    calls: set[asyncio.Task[None]] = field(default_factory=set)
    used: float = field(default_factory=time.monotonic)


class CallRunner:
    def __init__(self, lease: Lease, settings: Settings, say: Callable[[str], None]) -> None:
        self._lease = lease
        self._settings = settings
        self._say = say
        self._guests: dict[tuple[str, str], _Guest] = {}

    async def make(self, sent: str) -> str:
        """Make a call, unless its answer is stored already, and say how it ended."""
        parcel = json.loads(sent)
        try:
            if going := membership.going(self._lease.store, {parcel["run"]}):
                [cap] = (it for it in parcel["caps"] if it["kind"] == "run")
                cap["usd"] = going[parcel["run"]]  # a resume may have changed it since
                guest = self._guest(parcel["run"], parcel["driver"])
                guest.calls.add(call := asyncio.create_task(_answer(guest.state, parcel)))
                await asyncio.wait([call])
                guest.calls.discard(call)
                guest.used = time.monotonic()
                if not call.cancelled():
                    call.result()
        except (Pause, CallFailed, UsageError) as error:
            return messages.mishap(error, self._lease.store.machine)
        return messages.NO_MISHAP

    async def tidy(self) -> None:
        """Stop the agents of runs that were cancelled, and the runtimes of those that left."""
        busy = {run for (run, _), guest in self._guests.items() if guest.calls}
        stopped = busy.difference(membership.going(self._lease.store, busy) if busy else ())
        for (run, driver), guest in list(self._guests.items()):
            for call in guest.calls if run in stopped else ():
                if not call.cancelling():
                    call.cancel()
            if not guest.calls and time.monotonic() > guest.used + IDLE_SECONDS:
                await self._guests.pop((run, driver)).state.runtime.close()

    async def close(self) -> None:
        for guest in self._guests.values():
            await guest.state.runtime.close()

    def _guest(self, run: str, driver: str) -> _Guest:
        def log(event: Event) -> None:
            if isinstance(event, CallEnded):
                self._say(f"{run}: {event.call.path}: {event.call.outcome}")
            elif isinstance(event, Notice):
                self._say(f"{run}: {event.text}")

        if (run, driver) not in self._guests:
            record = queries.find_run(self._lease.store, run)
            chosen = run_settings.settings_for(record, self._settings)
            state = RunState(record, chosen, Journal(self._lease, run), make_runtime(chosen), log)
            self._guests[run, driver] = _Guest(state)
        return self._guests[run, driver]


async def _answer(state: RunState, parcel: dict[str, Any]) -> None:
    with TemporaryDirectory(prefix="tallyrun-call-") as folder:
        await messages.unpack(parcel, state, Path(folder)).answer()
