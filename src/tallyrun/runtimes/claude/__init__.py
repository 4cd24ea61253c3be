"""Agents on the Claude Code CLI, through the official SDK."""

import asyncio

from tallyrun.definition.tiers import LONG_CONTEXT
from tallyrun.errors import UsageError
from tallyrun.runtimes.claude.auth import Auth, connect
from tallyrun.runtimes.claude.executable import find_cli
from tallyrun.runtimes.claude.launch import Launch
from tallyrun.runtimes.claude.pool import Pool
from tallyrun.runtimes.claude.quota import Quota
from tallyrun.runtimes.prices import CLAUDE_MODELS, price_of
from tallyrun.runtimes.protocol import (
    RUNTIME_LIMITS,
    Answer,
    Capabilities,
    Finding,
    Guard,
    Meter,
    Model,
    Request,
    Runtime,
    Transient,
)
from tallyrun.runtimes.provider_errors import CacheMarksRefused
from tallyrun.runtimes.tools.hosted import hosted_tools
from tallyrun.runtimes.tools.search_apis import SearchApi, check_search
from tallyrun.settings import Settings


class ClaudeRuntime(Runtime):
    capabilities = Capabilities(
        limits=RUNTIME_LIMITS,
        runs_commands=True,
        verbatim_fetch=True,
        continues=True,
        attachments=True,
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._tiers = CLAUDE_MODELS | settings.models.get("claude", {})
        self._quota = Quota(settings.quota_reserve, settings.claude.extra_usage)
        self._connection: Auth | None = None
        self._connecting = asyncio.Lock()
        self._may_mark = True
        self._pool = Pool()

    def model(self, name: str) -> Model:
        name, long, _ = name.partition(LONG_CONTEXT)
        model, set_long, _ = self._tiers.get(name, name).partition(LONG_CONTEXT)
        return Model(model + (long or set_long), price_of(model, "anthropic", self.settings.prices))

    def check_tools(self, tools: tuple[str, ...]) -> None:
        super().check_tools(tools)
        check_search(self.settings.search, tools)

    def can_search(self) -> bool:
        return True

    async def payer(self) -> str:
        return (await self._connect()).payer

    async def call(self, request: Request, guard: Guard, meter: Meter) -> Answer:
        # `check` needs neither the tools nor the libraries that they import.
        from tallyrun.runtimes.claude.agent import Agent
        from tallyrun.runtimes.claude.search import Searches

        self._quota.check()
        launch = Launch(request, await self._connect(), self.settings.claude.silence)
        mark = len(request.shared.text) if request.shared and self._may_mark else 0
        search = (
            SearchApi(self.settings.search, meter)
            if self.settings.search.provider
            else Searches(self._pool, launch, self.model("haiku"), guard, meter, self._quota)
        )
        async with hosted_tools(request, guard) as served:
            agent = Agent(self._pool, launch, search, served, guard, meter, self._quota)
            try:
                return await agent.run(mark)
            except CacheMarksRefused as error:
                # The API allows four cache breakpoints, and a later CLI may use all of them.
                if not mark:
                    raise
                self._may_mark = False
                raise Transient("The API refused to cache a shared prompt.", wait=0) from error

    async def diagnose(self) -> list[Finding]:
        try:
            cli = find_cli()
        except UsageError as error:
            return [Finding("cli", "failed", str(error))]
        return [Finding("cli", "ok", f"Claude Code {cli.version} at {cli.path}")]

    async def close(self) -> list[str]:
        await self._pool.close()
        return []

    async def _connect(self) -> Auth:
        async with self._connecting:
            self._connection = self._connection or await connect(self.settings)
            return self._connection
