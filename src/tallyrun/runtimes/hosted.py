"""The tools that tallyrun itself provides on every runtime, for the length of one agent call."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from tallyrun import sandbox
from tallyrun.definition.tools import gives
from tallyrun.runtimes.bash import Shell
from tallyrun.runtimes.protocol import Guard, Request
from tallyrun.runtimes.servers import server_tools
from tallyrun.runtimes.tools import HostedTool


@asynccontextmanager
async def hosted_tools(request: Request, guard: Guard) -> AsyncIterator[dict[str, HostedTool]]:
    async with AsyncExitStack() as stack:
        tools = await stack.enter_async_context(server_tools(request, guard))
        if gives(request.tools, "Bash"):
            opened = sandbox.opened(request.sandbox, request.workspace)
            tools["Bash"] = Shell(request, await stack.enter_async_context(opened)).tool()
        yield tools
