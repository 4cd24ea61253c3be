"""Where a run's work is done. This class does all of it in this process.

A subclass may send work to other machines, by overriding these methods and no others.
"""

from collections.abc import Awaitable, Callable

from tallyrun.definition.model import Pipeline
from tallyrun.engine.calls.call import AgentCall
from tallyrun.engine.calls.caller import AgentCaller
from tallyrun.engine.context import Context
from tallyrun.engine.events import Event
from tallyrun.engine.functions.pool import FunctionPool
from tallyrun.engine.placement import runtimes_of
from tallyrun.engine.state import RunState
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.runtimes.protocol import Answer, Runtime
from tallyrun.store.records import StepRecord


class Executor:
    makes_every_call = True

    def __init__(self, state: RunState, runtime: Runtime) -> None:
        self.state = state
        self.agents = AgentCaller(state, runtime)
        self.functions = FunctionPool(state.mask, state.protected.neighbours)

    async def run(
        self, pipeline: Pipeline, steps: Callable[[], Awaitable[StepRecord]]
    ) -> StepRecord:
        """Run the pipeline's `steps`. Cancelling this stops its agents, wherever they are."""
        for name in runtimes_of(pipeline, self.state.run.inputs, self.agents.runtimes.name("")):
            await self.agents.find_payer(name)
        await self.agents.batcher.collect()
        record = await steps()
        await self.agents.batcher.finish(paused=record.outcome == "paused")
        return record

    def require_workspace(self, path: str) -> None:
        """Raise Pause if this machine lacks the run's workspace, which this step needs."""

    async def admit(self, path: str, workspace: Workspace, job: object) -> None:
        """Called before a job starts. Raises Pause if it cannot be done here."""

    async def call_agent(self, call: AgentCall) -> Answer:
        return await self.agents.answer(call)

    def context(self, usual: Context) -> Context:
        """What a built-in function may know of the run."""
        return usual

    def watch(self, event: Event) -> None:
        """Receives each of the run's events."""
