"""Any agent CLI that speaks the Agent Client Protocol. See docs/acp.md for what it cannot do."""

import asyncio
from importlib import import_module

from tallyrun import sandbox
from tallyrun.definition.tiers import LONG_CONTEXT, TIERS
from tallyrun.errors import UsageError
from tallyrun.runtimes.acp import launch
from tallyrun.runtimes.acp.agents import agent_named
from tallyrun.runtimes.prices import FREE, price_of
from tallyrun.runtimes.protocol import (
    Answer,
    Capabilities,
    Finding,
    Guard,
    Meter,
    Model,
    Pause,
    Request,
    Runtime,
)
from tallyrun.settings import Settings


class AcpRuntime(Runtime):
    capabilities = Capabilities(
        limits=frozenset({"usd", "turns", "files"}),
        runs_commands=True,
        continues=True,
        estimated_spend=True,
        own_tools=True,
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._agent = agent_named(settings.runtime, settings.acp.get(settings.runtime))

    def model(self, name: str) -> Model:
        agent, name = self._agent, name.removesuffix(LONG_CONTEXT)
        own = {str(tier): id for tier, id in self.settings.models.get(agent.name, {}).items()}
        id = own.get(name) or agent.tiers.get(name, name)
        if agent.free:
            return Model(id, FREE)
        if id in TIERS:
            raise UsageError(
                f"The runtime {agent.name} has no model for '{id}', so caps cannot work. Add "
                f"`models: {{{agent.name}: {{{id}: MODEL}}}}` to your settings, or `free: true`."
            )
        prices = self.settings.prices
        return Model(id, price_of(id if id in prices else id.rpartition("/")[2], None, prices))

    def check_tools(self, tools: tuple[str, ...]) -> None:
        super().check_tools(tools)
        name = self._agent.name
        if "Bash" not in tools and any(it.startswith("Bash(") for it in tools):
            raise UsageError(
                f"The runtime {name} cannot hold Bash to patterns. Give it plain `Bash`, or use "
                "another runtime."
            )
        if "WebFetch" in tools:
            raise UsageError(
                f"The runtime {name} cannot keep WebFetch from private addresses. Use a `fetch` "
                "step, or another runtime."
            )

    async def payer(self) -> str:
        """Which account that is, only its login could tell, and that is never read."""
        try:
            launch.find_program(self._agent)
        except UsageError as error:
            raise Pause("login", str(error)) from None
        return "nobody" if self._agent.free else "the CLI's own login or key"

    async def diagnose(self) -> list[Finding]:
        program = launch.find_program(self._agent)
        sandbox.require()
        return [Finding("cli", "ok", f"{program}; its spend can only be estimated")]

    async def call(self, request: Request, guard: Guard, meter: Meter) -> Answer:
        session = await asyncio.to_thread(import_module, f"{__name__}.session")  # a slow import
        answer: Answer = await session.Session(self._agent, request, guard, meter).run()
        return answer
