"""Offering a step's MCP tools to the CLI from inside our own process.

Safe mode drops every server that the CLI would start or reach itself, a project's included, and
keeps these. So the CLI never sees a server's command, address or secrets.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import claude_agent_sdk as sdk

from tallyrun.runtimes.protocol import CallFailed
from tallyrun.runtimes.servers import ServerTool
from tallyrun.runtimes.tools import MAX_RESULT, ToolError, fit


def bridge(tools: Iterable[ServerTool], fail: Callable[[Exception], None]) -> dict[str, Any]:
    """The SDK's `mcp_servers`. Calls arrive here after the guard's hook has allowed them."""

    def offer(tool: ServerTool, name: str) -> sdk.SdkMcpTool[Any]:
        async def call(arguments: dict[str, Any]) -> dict[str, Any]:
            try:
                text, failed = (await tool.call(arguments)).text, False
            except (ToolError, CallFailed) as error:
                text, failed = str(error), True
                if isinstance(error, CallFailed):
                    fail(error)
            text = fit(text, MAX_RESULT)
            return {"content": [{"type": "text", "text": text}], "is_error": failed}

        return sdk.SdkMcpTool(name, tool.description, tool.schema, call)

    servers = defaultdict(list)
    for tool in tools:
        _, server, name = tool.name.split("__", 2)
        servers[server].append(offer(tool, name))
    return {name: sdk.create_sdk_mcp_server(name, tools=each) for name, each in servers.items()}
