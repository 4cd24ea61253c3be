"""A step's MCP servers, for the length of one agent call.

tallyrun is their client on every runtime, so that limits, secrets and clean-up are the same on all.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

from tallyrun.runtimes.protocol import Guard, Request
from tallyrun.runtimes.tools.execute import HostedTool


@asynccontextmanager
async def server_tools(request: Request, guard: Guard) -> AsyncIterator[dict[str, HostedTool]]:
    """Start the request's servers, and give those of their tools that it names."""
    if not request.servers:
        yield {}
        return
    module = await asyncio.to_thread(import_module, f"{__name__}.connection")  # it takes a second
    connections = [module.ServerConnection(server, request, guard) for server in request.servers]
    try:
        yield {tool.name: tool for each in connections for tool in await each.tools()}
    finally:
        await asyncio.gather(*(each.close() for each in connections))
