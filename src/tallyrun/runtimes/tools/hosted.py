"""The tools that tallyrun itself provides on every runtime, for the length of one agent call."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module

from tallyrun import sandbox
from tallyrun.definition.tool_names import gives
from tallyrun.runtimes.protocol import Guard, Request
from tallyrun.runtimes.tools.bash import Shell
from tallyrun.runtimes.tools.execute import HostedTool


@asynccontextmanager
async def hosted_tools(request: Request, guard: Guard) -> AsyncIterator[dict[str, HostedTool]]:
    async with AsyncExitStack() as stack:
        tools: dict[str, HostedTool] = {}
        if request.servers:  # in a thread, since the import takes a second
            mcp = await asyncio.to_thread(import_module, f"{__package__}.mcp_client.connection")
            servers = [mcp.ServerConnection(it, request, guard) for it in request.servers]
            stack.push_async_callback(lambda: asyncio.gather(*(it.close() for it in servers)))
            tools = {tool.name: tool for it in servers for tool in await it.tools()}
        if gives(request.tools, "Bash"):
            opened = sandbox.opened(request.sandbox, request.workspace)
            tools["Bash"] = Shell(request, await stack.enter_async_context(opened)).tool()
        yield tools
