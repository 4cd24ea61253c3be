"""`tallyrun worker`: makes agent calls, drives waiting runs, and cleans up after crashes."""

import asyncio
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NoReturn

from dbos import DBOS, DBOSConfig
from sqlalchemy.exc import DBAPIError

from tallyrun.cluster import membership, queues
from tallyrun.cluster.call_runner import CallRunner
from tallyrun.settings import Settings
from tallyrun.store import leases
from tallyrun.store.database import Store, StoreError, Unreachable, has_workspace
from tallyrun.store.leases import Lease
from tallyrun.store.postgres import TIMEOUTS
from tallyrun.util import processes

SLOTS = 5
MAX_RUNS = 16  # that one worker drives from each queue, each in a process of its own
MAX_CRASHES = 3
SWEEP_SECONDS = 1
POLL_SECONDS = 0.2
SILENT_SECONDS = leases.SECONDS - 2  # so that its agents are gone before others take over
STUCK_SECONDS = 120  # for an event loop that is held up by something else
DRIVER = ("tallyrun.service.detached", "tallyrun.service.cluster_runs:drive")

Say = Callable[[str], None]
Work = Callable[[str], Coroutine[Any, Any, str]]


def work(settings: Settings, slots: int | None, say: Say, *, rejoin: bool = False) -> None:
    """Run a worker until SIGTERM or Ctrl-C, and then finish the work in progress."""
    with _open(settings, rejoin) as store, Lease(store) as lease:
        with suppress(ChildProcessError):  # reap the children that a restart ended
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        asyncio.run(Worker(lease, settings, say).run(slots))


def _open(settings: Settings, rejoin: bool) -> Store:
    while True:
        try:
            store = Store(settings)
            membership.machines(store)
            DBOS.migrate(_url(store))
        except (Unreachable, DBAPIError) as error:
            if not rejoin:
                cause = error.orig if isinstance(error, DBAPIError) else error
                raise StoreError(f"The worker cannot start. {cause}") from None
            time.sleep(1)
        else:
            return store


def _url(store: Store) -> str:
    assert store.postgres
    return store.postgres.url.render_as_string(hide_password=False)


class Worker:
    def __init__(self, lease: Lease, settings: Settings, say: Say) -> None:
        self._lease = lease
        self._store = lease.store
        self._say = say
        self._calls = CallRunner(lease, settings, say)
        self._client = queues.client(self._store)
        self._drivers: set[asyncio.subprocess.Process] = set()
        self._draining = asyncio.Event()
        self._beat = time.monotonic()

    async def run(self, slots: int | None) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._drain)
        membership.register(self._lease)
        threading.Thread(target=self._watchdog, daemon=True).start()
        heartbeat = asyncio.create_task(self._heartbeat())
        await self._launch(slots)
        await self._sweep()
        with suppress(StoreError):
            membership.withdraw(self._lease)
        await asyncio.to_thread(DBOS.destroy, workflow_completion_timeout_sec=sys.maxsize)
        await self._calls.close()
        heartbeat.cancel()
        self._say("Drained.")

    async def _launch(self, slots: int | None) -> None:
        own = queues.runs_on(self._store.machine)
        DBOS(config=self._config())
        DBOS.workflow(name="call", max_recovery_attempts=10)(self._workflow(self._calls.make))
        DBOS.workflow(name="drive")(self._workflow(self._drive))
        DBOS.listen_queues([queues.CALLS, queues.RUNS, own])
        DBOS.launch()
        calls = await DBOS.register_queue_async(
            queues.CALLS,
            worker_concurrency=slots or SLOTS,
            polling_interval_sec=POLL_SECONDS,
            on_conflict="always_update" if slots else "never_update",
        )
        for name in (queues.RUNS, own):
            await DBOS.register_queue_async(
                name, worker_concurrency=MAX_RUNS, polling_interval_sec=SWEEP_SECONDS / 2
            )
        self._say(
            f"Worker {self._lease.id} on {self._store.machine} is ready: tallyrun "
            f"{membership.version()}, {await calls.get_worker_concurrency_async()} calls at once."
        )

    def _config(self) -> DBOSConfig:
        return {
            "name": queues.APPLICATION,
            "system_database_url": _url(self._store),
            "application_version": membership.version(),
            "executor_id": self._lease.id,
            "serializer": queues.SERIALIZER,
            "sys_db_pool_size": 3,
            "sys_db_idle_transaction_timeout_sec": 5,
            "db_engine_kwargs": {"connect_args": dict(TIMEOUTS), "pool_pre_ping": True},
            "log_level": "CRITICAL",  # DBOS retries by itself, and logs every try
        }

    def _workflow(self, work: Work) -> Work:
        async def workflow(given: str) -> str:
            try:
                return await work(given)
            except StoreError:
                self._renew()  # if the fault is ours, another worker gets this
                raise

        return workflow

    def _drain(self) -> None:
        if self._draining.is_set():
            self._say("Stopping now. Other workers take over when the lease runs out.")
            os._exit(1)
        self._say("Draining: no new work is taken. Signal again to stop at once.")
        self._draining.set()
        for driver in self._drivers:
            with suppress(ProcessLookupError):
                driver.terminate()

    async def _heartbeat(self) -> None:
        while True:
            self._renew()
            with suppress(StoreError):
                await self._calls.clean_up()
            await asyncio.sleep(SWEEP_SECONDS)

    def _renew(self) -> None:
        try:
            self._lease.renew()
        except StoreError:
            self._restart()
        self._beat = time.monotonic()

    def _watchdog(self) -> None:
        """Runs in a thread, since an unresponsive database blocks the event loop."""
        while time.monotonic() < min(
            self._lease.renewed + SILENT_SECONDS, self._beat + STUCK_SECONDS
        ):
            time.sleep(0.2)
        self._restart()

    def _restart(self) -> NoReturn:
        """Restart this program. That ends its children, whose results could not be stored."""
        self._say("This worker cannot renew its lease, so its agents are stopped.")
        if self._draining.is_set():
            os._exit(1)
        os.execv(sys.executable, processes.python("tallyrun", "worker", "--rejoin"))

    async def _sweep(self) -> None:
        last_deleted = 0.0
        while not self._draining.is_set():
            with suppress(StoreError, DBAPIError):  # the heartbeat decides if this is fatal
                leases.reap(self._store)
                if dead := membership.dead_workers(self._store):
                    self._say(f"Taking over from {', '.join(dead)}.")
                    await asyncio.to_thread(DBOS.recover_workflows, dead)
                await self._offer_runs()
                if time.monotonic() > last_deleted + 60:
                    await _delete_old_workflows()
                    last_deleted = time.monotonic()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._draining.wait(), SWEEP_SECONDS)

    async def _offer_runs(self) -> None:
        """A run is driven where its workspace is or, if nobody is there, anywhere."""
        store = self._store
        waiting = membership.waiting(store)
        others = membership.machines(store) - {store.machine} if waiting else set()
        for run in waiting:
            if has_workspace(store, run.machine, run.workspace):
                queue = queues.runs_on(run.machine)
            elif run.reason != "workspace" and run.machine not in others:
                queue = queues.RUNS
            else:
                continue
            name = f"{run.id} {membership.version()}"  # no worker takes an older version's entry
            once = {"deduplication_id": name, "duplication_policy": "return-existing"}
            await self._client.enqueue_async(queues.entry(queue, "drive", **once), run.id)

    async def _drive(self, run: str) -> str:
        """In a process of its own, so that a run that blocks or crashes it stops no other."""
        for _ in range(MAX_CRASHES):
            if self._draining.is_set():
                return ""
            if run not in (it.id for it in membership.waiting(self._store)):
                return ""
            if not (status := await self._driver(run)):
                return ""
            leases.reap(self._store)
        if not self._draining.is_set():
            why = f"its process died {MAX_CRASHES} times, last with status {status}."
            membership.give_up(self._store, run, f"{why} See that worker's log.")
        return ""

    async def _driver(self, run: str) -> int:
        async with processes.process_group() as group:
            driver = await asyncio.create_subprocess_exec(
                *processes.python(*DRIVER, run),
                stdin=asyncio.subprocess.DEVNULL,
                env={**os.environ, "TALLYRUN_HOME": str(self._store.home)},
                process_group=group,
            )
            self._say(f"{run}: driven by process {driver.pid}")
            self._drivers.add(driver)
            if self._draining.is_set():
                driver.terminate()
            try:
                return await driver.wait()
            finally:
                self._drivers.discard(driver)


async def _delete_old_workflows() -> None:
    """Delete DBOS's copies of old prompts. The store has all that is needed."""
    before = (datetime.now(UTC) - timedelta(hours=1)).isoformat()
    old = await DBOS.list_workflows_async(
        completed_before=before, limit=10_000, load_input=False, load_output=False
    )
    if old:
        await DBOS.delete_workflows_async([it.workflow_id for it in old])
