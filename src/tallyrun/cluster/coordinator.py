"""Driving a run on a cluster: what goes to workers, what is done here, and what must wait."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from tallyrun.cluster import membership
from tallyrun.cluster.artifacts import Artifacts
from tallyrun.cluster.dispatch import Dispatch
from tallyrun.definition.model import Function
from tallyrun.definition.tool_names import WEB
from tallyrun.engine.agent.call import AgentCall
from tallyrun.engine.agent.loop import AgentJob
from tallyrun.engine.agent.task import AgentTask
from tallyrun.engine.context import Context
from tallyrun.engine.events import Event, Notice, StepEnded
from tallyrun.engine.jobs.effects import CommandJob, Effect, FunctionJob
from tallyrun.engine.jobs.perform import Job, gather_or_cancel
from tallyrun.engine.state import Frame, RunState
from tallyrun.engine.workspace.folder import EmptyFolder
from tallyrun.errors import UsageError
from tallyrun.runtimes.protocol import Pause
from tallyrun.store.database import StoreError
from tallyrun.store.journal import ask_to_stop, calling
from tallyrun.store.machines import has_workspace
from tallyrun.store.records import StepRecord
from tallyrun.store.step_paths import within

POLL_SECONDS = 0.2
STOP_SECONDS = 5
NO_WORKER = "No worker is running, so its agent calls wait. Start `tallyrun worker`."

Portable = Callable[[Function, Mapping[str, Any]], bool]


class HandedOver(Exception):
    """This process has stopped driving the run. Its calls go on, for the next driver."""


class Coordinator:
    """The engine's `Crew`. `portable` says which functions may run away from the workspace."""

    def __init__(self, state: RunState, portable: Portable, leaving: asyncio.Event) -> None:
        self._session = state
        self._store = state.journal.lease.store
        self._portable = portable
        self._leaving = leaving
        self._at_home = has_workspace(self._store, state.run.machine, state.run.workspace)
        self._dispatch = Dispatch(state)
        self._mirror = Artifacts(self._store, state.run.id, state.folder)
        self._busy: set[str] = set()  # steps that would lose work if this process left now
        self._unstaffed = False

    def absence(self, path: str) -> Pause | None:
        return None if self._at_home else self._absent(path)

    def _absent(self, path: str) -> Pause:
        run = self._session.run
        return Pause(
            "workspace",
            f"{path or 'The pipeline'} needs {run.workspace} on {run.machine}. The run goes on by "
            "itself once `tallyrun worker` is running there.",
        )

    async def admit(self, frame: Frame, job: Job) -> None:
        files = isinstance(frame.workspace, EmptyFolder) or any(self._needs_files(job))
        if files and (pause := self.absence(frame.path)):
            raise pause
        if files:
            if self._leaving.is_set() and not any(within(frame.path, it) for it in self._busy):
                await asyncio.Future()  # for the next driver
            self._busy.add(frame.path)

    def takes(self, call: AgentCall) -> bool:
        return WEB.issuperset(call.request.tools) and not call.request.servers

    async def make(self, call: AgentCall) -> None:
        await self._dispatch.make(call)

    def context(self, usual: Context) -> Context:
        if self._at_home:
            return usual
        pause = self._absent(usual.path)

        class Away(Context):
            def __getattribute__(self, name: str) -> Any:
                if name in ("workspace", "folder"):
                    raise pause
                return super().__getattribute__(name)

        return Away(**vars(usual))

    def watch(self, event: Event) -> None:
        if isinstance(event, StepEnded):
            self._busy.discard(event.step.path)

    async def oversee(self, walk: Coroutine[Any, Any, StepRecord]) -> StepRecord:
        walked = asyncio.Event()
        ended: list[StepRecord] = []

        async def walking() -> None:
            ended.append(await walk)
            walked.set()

        self._mirror.download()
        try:
            await gather_or_cancel([walking(), self._attend(walked)])
        except (asyncio.CancelledError, Pause):
            with suppress(StoreError):
                await self._stop_calls()
            raise
        finally:
            with suppress(StoreError):  # then the run's outcome cannot be stored either
                self._keep_files()
        return ended[0]

    def _needs_files(self, job: Job) -> Iterator[bool]:
        if isinstance(job, Effect):
            yield not job.idempotent or self._stays(job.work)
        elif isinstance(job, AgentJob):
            yield from (self._stays(check.work) for check in job.checks)
            panel = (*job.panel.reviewers, job.panel.chair) if job.panel else ()
            yield from map(_reads_files, filter(None, (job.task, *panel)))

    def _stays(self, work: CommandJob | FunctionJob) -> bool:
        return isinstance(work, CommandJob) or not self._portable(work.function, work.arguments)

    async def _attend(self, walked: asyncio.Event) -> None:
        for tick in count():
            if tick % 5 == 0:
                self._look_for_workers()
                self._keep_files()
            self._dispatch.poll()
            with suppress(TimeoutError):
                await asyncio.wait_for(walked.wait(), POLL_SECONDS)
            if walked.is_set():
                return
            if self._leaving.is_set() and all(map(self._only_waits, self._busy)):
                raise HandedOver

    def _only_waits(self, step: str) -> bool:
        """For a worker, and the last of those may be the one that is draining."""
        return any(within(path, step) for path in self._dispatch.wanted)

    def _look_for_workers(self) -> None:
        try:
            staffed = bool(membership.machines(self._store))
        except UsageError as mismatch:
            raise Pause("interrupted", str(mismatch)) from None
        if staffed:
            self._dispatch.open()
        if (unstaffed := not staffed and bool(self._dispatch.wanted)) != self._unstaffed:
            self._unstaffed = unstaffed
            self._session.journal.update(notes=[NO_WORKER] * unstaffed)
            if unstaffed:
                self._session.emit(Notice(NO_WORKER))

    def _keep_files(self) -> None:
        for problem in self._mirror.upload(self._session.journal.lease):
            self._session.emit(Notice(problem))

    async def _stop_calls(self) -> None:
        """Workers look for the flag. Waiting for them makes the cost that is reported whole."""
        run = self._session.run.id
        self._session.journal.lease.renew()  # else the calls are another driver's by now
        ask_to_stop(self._store, run)
        deadline = time.monotonic() + STOP_SECONDS
        while calling(self._store, run) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(POLL_SECONDS)


def _reads_files(task: AgentTask) -> bool:
    return bool(task.context or task.servers) or not WEB.issuperset(task.tools)
