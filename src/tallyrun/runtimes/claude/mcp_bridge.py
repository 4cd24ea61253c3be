"""Offering a step's Bash and MCP tools to the CLI from inside our own process.

Safe mode drops every server that the CLI would start or reach itself, a project's included, and
keeps these. So the CLI never sees a server's command, address or secrets.
"""

from collections.abc import Callable, Iterable
from typing import Any

import claude_agent_sdk as sdk

from tallyrun.runtimes.protocol import CallFailed
from tallyrun.runtimes.tools.execute import MAX_RESULT, HostedTool, ToolError, fit


def bridge(tools: Iterable[HostedTool], fail: Callable[[Exception], None]) -> dict[str, Any]:
    """The SDK's `mcp_servers`. Calls arrive here after the guard's hook has allowed them."""

    def offer(tool: HostedTool) -> sdk.SdkMcpTool[Any]:
        async def call(arguments: dict[str, Any]) -> dict[str, Any]:
            try:
                text, failed = (await tool.call(arguments)).text, False
            except (ToolError, CallFailed) as error:
                text, failed = str(error), True
                if isinstance(error, CallFailed):
                    fail(error)
            text = fit(text, MAX_RESULT)
            return {"content": [{"type": "text", "text": text}], "is_error": failed}

        return sdk.SdkMcpTool(tool.name, tool.description, tool.schema, call)

    offered = list(map(offer, tools))
    return {"tallyrun": sdk.create_sdk_mcp_server("tallyrun", tools=offered)} if offered else {}
