"""Makes queued agent calls on a worker, under its lease and with its credentials."""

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
from tallyrun.engine.executor import Executor
from tallyrun.engine.runner import drain
from tallyrun.engine.state import RunState
from tallyrun.errors import UsageError
from tallyrun.runtimes import make_runtime
from tallyrun.runtimes.protocol import CallFailed, Pause
from tallyrun.settings import Settings
from tallyrun.store import queries
from tallyrun.store.journal import CANCELLED, Journal
from tallyrun.store.leases import Lease

IDLE_SECONDS = 60


@dataclass
class _ActiveRun:
    """The calls from one driver of a run. A pause holds for them, and not after a resume."""

    executor: Executor
    calls: set[asyncio.Task[None]] = field(default_factory=set)
    used: float = field(default_factory=time.monotonic)
    stopping: asyncio.Task[None] | None = None


class CallRunner:
    def __init__(self, lease: Lease, settings: Settings, say: Callable[[str], None]) -> None:
        self._lease = lease
        self._settings = settings
        self._say = say
        self._runs: dict[tuple[str, str], _ActiveRun] = {}

    async def make(self, sent: str) -> str:
        """Make a call, unless its answer is stored already, and say how it ended."""
        message = json.loads(sent)
        try:
            if caps := membership.active_caps(self._lease.store, {message["run"]}):
                [cap] = (it for it in message["caps"] if it["kind"] == "run")
                cap["usd"] = caps[message["run"]]  # a resume may have changed it since
                active = self._active(message["run"], message["driver"])
                active.calls.add(call := asyncio.create_task(_answer(active.executor, message)))
                await asyncio.wait([call])
                active.calls.discard(call)
                active.used = time.monotonic()
                if not call.cancelled():
                    call.result()
        except (Pause, CallFailed, UsageError) as error:
            return messages.pack_error(error, self._lease.store.machine)
        return messages.NO_ERROR

    async def clean_up(self) -> None:
        """Stop the agents of cancelled runs, and close the runtimes of idle ones."""
        busy = {run for (run, _), active in self._runs.items() if active.calls}
        stopped = busy.difference(membership.active_caps(self._lease.store, busy) if busy else ())
        for (run, driver), active in list(self._runs.items()):
            if run in stopped and active.calls and not active.stopping:
                active.stopping = asyncio.create_task(_stop(active))
            if not active.calls and time.monotonic() > active.used + IDLE_SECONDS:
                await self._runs.pop((run, driver)).executor.agents.runtimes.close()

    async def close(self) -> None:
        for active in self._runs.values():
            await active.executor.agents.runtimes.close()

    def _active(self, run: str, driver: str) -> _ActiveRun:
        def log(event: Event) -> None:
            if isinstance(event, CallEnded):
                self._say(f"{run}: {event.call.path}: {event.call.outcome}")
            elif isinstance(event, Notice):
                self._say(f"{run}: {event.text}")

        if (run, driver) not in self._runs:
            record = queries.find_run(self._lease.store, run)
            chosen = run_settings.settings_for(record, self._settings)
            state = RunState(record, chosen, Journal(self._lease, run), log)
            self._runs[run, driver] = _ActiveRun(Executor(state, make_runtime(chosen)))
        return self._runs[run, driver]


async def _stop(active: _ActiveRun) -> None:
    await drain(active.executor, Pause("interrupted", CANCELLED))
    for call in active.calls:
        call.cancel()


async def _answer(executor: Executor, message: dict[str, Any]) -> None:
    with TemporaryDirectory(prefix="tallyrun-call-") as folder:
        await executor.call_agent(messages.unpack(message, executor, Path(folder)))
