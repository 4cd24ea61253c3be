"""Agents on the Claude Code CLI, through the official SDK: one fresh process for each call."""

import asyncio

from tallyrun.runtimes.claude.auth import Auth, connect
from tallyrun.runtimes.claude.executable import Cli, find_cli
from tallyrun.runtimes.claude.quota import Quota
from tallyrun.runtimes.prices import price_of
from tallyrun.runtimes.protocol import (
    Answer,
    CallFailed,
    Guard,
    Meter,
    Model,
    Request,
    Runtime,
    Transient,
)
from tallyrun.runtimes.tools.execute import require_known
from tallyrun.runtimes.tools.hosted import hosted_tools
from tallyrun.settings import Settings

__all__ = ["Cli", "find_cli", "make"]

# What the CLI's aliases mean. An alias is never passed on: a newer CLI could change its price.
TIERS = {"haiku": "claude-haiku-5-5", "sonnet": "claude-sonnet-5-6", "opus": "claude-opus-5-6"}


def make(settings: Settings) -> Runtime:
    return ClaudeRuntime(settings)


class ClaudeRuntime:
    tool_size = 1500
    runs_commands = True

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tiers = TIERS | settings.models.get("claude", {})
        self._quota = Quota(settings.quota_reserve, settings.claude.extra_usage)
        self._connection: Auth | None = None
        self._connecting = asyncio.Lock()
        self._may_mark = True

    def model(self, name: str) -> Model:
        name = self._tiers.get(name, name)
        return Model(name, price_of(name, "anthropic", self._settings.prices))

    def check_tools(self, tools: tuple[str, ...]) -> None:
        require_known(tools)

    def can_search(self) -> bool:
        return True

    async def payer(self) -> str:
        return (await self._connect()).payer

    async def call(self, request: Request, guard: Guard, meter: Meter) -> Answer:
        # The SDK takes a second to import.
        from tallyrun.runtimes.claude.launch import Launch
        from tallyrun.runtimes.claude.process import run_agent

        self._quota.check()
        connection = await self._connect()
        async with hosted_tools(request, guard) as served:
            launch = Launch(
                request,
                connection,
                helper=self.model("haiku"),
                silence=self._settings.claude.silence,
                served=tuple(served.values()),
                mark=len(request.shared.text) if request.shared and self._may_mark else 0,
            )
            try:
                return await run_agent(launch, guard, meter, self._quota)
            except CallFailed as error:
                # The API takes four marks, and a later CLI may leave none of them for us.
                if not (launch.mark and "cache_control" in str(error)):
                    raise
                self._may_mark = False
                raise Transient("The API refused to cache a shared prompt.", wait=0) from error

    async def close(self) -> list[str]:
        return []

    async def _connect(self) -> Auth:
        async with self._connecting:
            self._connection = self._connection or await connect(self._settings)
            return self._connection
