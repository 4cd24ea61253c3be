"""The executor of a cluster run: what goes to workers, what is done here, and what waits."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from tallyrun.cluster import membership
from tallyrun.cluster.artifacts import Artifacts
from tallyrun.cluster.dispatch import Dispatch
from tallyrun.definition.model import Function, Pipeline
from tallyrun.definition.tool_names import WEB
from tallyrun.engine.agent.loop import AgentJob
from tallyrun.engine.agent.task import AgentTask
from tallyrun.engine.calls.call import AgentCall
from tallyrun.engine.context import Context
from tallyrun.engine.events import Event, Notice, StepEnded
from tallyrun.engine.executor import Executor
from tallyrun.engine.jobs.effects import CommandJob, Effect, FunctionJob
from tallyrun.engine.jobs.perform import gather_or_cancel
from tallyrun.engine.preflight import require_secrets
from tallyrun.engine.runner import DRAIN_SECONDS
from tallyrun.engine.state import RunState
from tallyrun.engine.workspace.folder import EmptyFolder, Workspace
from tallyrun.errors import UsageError
from tallyrun.notes import Paused
from tallyrun.runtimes.protocol import Answer, Pause, Runtime
from tallyrun.store.database import StoreError, has_workspace
from tallyrun.store.journal import ask_to_stop, calling
from tallyrun.store.records import StepRecord, within

POLL_SECONDS = 0.2
STOP_SECONDS = DRAIN_SECONDS + 5
NO_WORKER = "No worker is running, so its agent calls wait. Start `tallyrun worker`."

Portable = Callable[[Function, Mapping[str, Any]], bool]


class HandedOver(Exception):
    """This process has stopped driving the run. Its calls go on, for the next driver."""


class Coordinator(Executor):
    """`portable` says which functions may run away from the workspace."""

    makes_every_call = False

    def __init__(
        self, state: RunState, runtime: Runtime, portable: Portable, leaving: asyncio.Event
    ) -> None:
        super().__init__(state, runtime)
        self._store = state.journal.lease.store
        self._portable = portable
        self._leaving = leaving
        self._has_workspace = has_workspace(self._store, state.run.machine, state.run.workspace)
        self._dispatch = Dispatch(state)
        self._artifacts = Artifacts(self._store, state.run.id, state.folder)
        self._busy: set[str] = set()  # steps that would lose work if this process left now
        self._lacks_workers = False

    def require_workspace(self, path: str) -> None:
        if not self._has_workspace:
            raise self._no_workspace(path)

    def _no_workspace(self, path: str) -> Pause:
        run = self.state.run
        return Pause(
            "workspace",
            f"{path or 'The pipeline'} needs {run.workspace} on {run.machine}. The run goes on by "
            "itself once `tallyrun worker` is running there.",
        )

    async def admit(self, path: str, workspace: Workspace, job: object) -> None:
        if isinstance(workspace, EmptyFolder) or any(self._needs_files(job)):
            self.require_workspace(path)
            if self._leaving.is_set() and not any(within(path, it) for it in self._busy):
                await asyncio.Future()  # never ends: the next coordinator starts this job
            self._busy.add(path)

    async def call_agent(self, call: AgentCall) -> Answer:
        """A call that needs no files goes to a worker, which stores its answer for us to read."""
        request = call.request
        if WEB.issuperset(request.tools) and not (request.servers or request.attachments):
            self.agents.stored(call)  # copies what an earlier run has, before a worker looks
            await self._dispatch.make(call)
        return await super().call_agent(call)

    def context(self, usual: Context) -> Context:
        if self._has_workspace:
            return usual
        pause = self._no_workspace(usual.path)

        class Away(Context):
            def __getattribute__(self, name: str) -> Any:
                if name in ("workspace", "folder"):
                    raise pause
                return super().__getattribute__(name)

        return Away(**vars(usual))

    def watch(self, event: Event) -> None:
        if isinstance(event, StepEnded):
            self._busy.discard(event.step.path)

    async def run(
        self, pipeline: Pipeline, steps: Callable[[], Awaitable[StepRecord]]
    ) -> StepRecord:
        """No payer is needed here, since workers use their own credentials."""
        if self._has_workspace:  # commands run here, with this machine's variables
            try:
                require_secrets(pipeline)
            except UsageError as error:
                raise Pause("login", f"On {self._store.machine}: {error}") from None
        finished = asyncio.Event()
        ended: list[StepRecord] = []

        async def run_steps() -> None:
            ended.append(await steps())
            finished.set()

        self._artifacts.download()
        try:
            await gather_or_cancel([run_steps(), self._poll(finished)])
        except (asyncio.CancelledError, Pause):
            with suppress(StoreError):
                await self._stop_calls()
            raise
        finally:
            with suppress(StoreError):  # then the run's outcome cannot be stored either
                self._upload_files()
        return ended[0]

    def _needs_files(self, job: object) -> Iterator[bool]:
        if isinstance(job, Effect):
            yield not job.idempotent or self._stays(job.work)
        elif isinstance(job, AgentJob):
            yield from (self._stays(check.work) for check in job.checks)
            yield bool(job.person and job.person.show and self._stays(job.person.show))
            panel = (*job.panel.reviewers, job.panel.chair) if job.panel else ()
            yield from map(_reads_files, filter(None, (job.task, *panel)))

    def _stays(self, work: CommandJob | FunctionJob) -> bool:
        return isinstance(work, CommandJob) or not self._portable(work.function, work.arguments)

    async def _poll(self, finished: asyncio.Event) -> None:
        for tick in count():
            if tick % 5 == 0:
                self._look_for_workers()
                self._upload_files()
            self._dispatch.poll()
            with suppress(TimeoutError):
                await asyncio.wait_for(finished.wait(), POLL_SECONDS)
            if finished.is_set():
                return
            if self._leaving.is_set() and all(map(self._only_waits, self._busy)):
                raise HandedOver

    def _only_waits(self, step: str) -> bool:
        """Whether it waits for a worker. That may never come, if the last one is shutting down."""
        return any(within(path, step) for path in self._dispatch.wanted)

    def _look_for_workers(self) -> None:
        try:
            running = bool(membership.machines(self._store))
        except UsageError as mismatch:
            raise Pause("interrupted", str(mismatch)) from None
        if running:
            self._dispatch.open()
        if (lacking := not running and bool(self._dispatch.wanted)) != self._lacks_workers:
            self._lacks_workers = lacking
            self.state.journal.update(notes=[Paused("", NO_WORKER)] * lacking)
            if lacking:
                self.state.emit(Notice(NO_WORKER))

    def _upload_files(self) -> None:
        for problem in self._artifacts.upload(self.state.journal.lease):
            self.state.emit(Notice(problem))

    async def _stop_calls(self) -> None:
        """Ask the workers to stop, and wait for them, so that the reported cost is complete."""
        run = self.state.run.id
        self.state.journal.lease.renew()  # else the calls are another driver's by now
        ask_to_stop(self._store, run)
        deadline = time.monotonic() + STOP_SECONDS
        while calling(self._store, run) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(POLL_SECONDS)


def _reads_files(task: AgentTask) -> bool:
    return bool(task.context or task.attach or task.servers) or not WEB.issuperset(task.tools)
