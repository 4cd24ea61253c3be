"""The seam for a run on several machines. A local run has no crew, and does all its own work."""

from __future__ import annotations

from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from tallyrun.engine.agent.call import AgentCall
    from tallyrun.engine.context import Context
    from tallyrun.engine.events import Event
    from tallyrun.engine.jobs.perform import Job
    from tallyrun.engine.state import Frame
    from tallyrun.runtimes.protocol import Pause
    from tallyrun.store.records import StepRecord


class Executor(Protocol):
    async def oversee(self, walk: Coroutine[Any, Any, StepRecord]) -> StepRecord:
        """See a walk through. Cancelling this stops the run's agents, wherever they are."""

    def absence(self, path: str) -> Pause | None:
        """What to say of a step that needs the workspace, unless this machine has it."""

    async def admit(self, frame: Frame, job: Job) -> None:
        """Ask before starting a job. Raises Pause if it must be done on another machine."""

    def takes(self, call: AgentCall) -> bool:
        """Whether any machine could make this call."""

    async def make(self, call: AgentCall) -> None:
        """Have some machine store the call's answer. Raises what `call.answer()` raised there."""

    def context(self, usual: Context) -> Context:
        """For a function. Away from the workspace, asking it for a folder raises Pause."""

    def watch(self, event: Event) -> None: ...
