"""The tools that tallyrun itself provides on every runtime, for the length of one agent call."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from tallyrun import sandbox
from tallyrun.definition.tool_names import gives
from tallyrun.runtimes.protocol import Guard, Request
from tallyrun.runtimes.tools.bash import Shell
from tallyrun.runtimes.tools.execute import HostedTool
from tallyrun.runtimes.tools.mcp_client import server_tools


@asynccontextmanager
async def hosted_tools(request: Request, guard: Guard) -> AsyncIterator[dict[str, HostedTool]]:
    async with AsyncExitStack() as stack:
        tools = await stack.enter_async_context(server_tools(request, guard))
        if gives(request.tools, "Bash"):
            opened = sandbox.opened(request.sandbox, request.workspace)
            tools["Bash"] = Shell(request, await stack.enter_async_context(opened)).tool()
        yield tools
