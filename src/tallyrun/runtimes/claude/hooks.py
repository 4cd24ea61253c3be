"""What the CLI calls in our process: hooks, and a step's Bash and MCP tools."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from claude_agent_sdk import HookMatcher, SdkMcpTool, create_sdk_mcp_server

from tallyrun.runtimes.claude.stream import MessageStream
from tallyrun.runtimes.claude.tool_calls import Hook, deny
from tallyrun.runtimes.protocol import CallFailed
from tallyrun.runtimes.tools.execute import MAX_RESULT, HostedTool, ToolError, fit

SECONDS = 7 * 24 * 3600  # a hook may wait for money; it is the engine that limits a call's time
HALT = {"continue_": False}


def bridge(tools: Iterable[HostedTool], fail: Callable[[Exception], None]) -> dict[str, Any]:
    """The SDK's `mcp_servers`. Calls arrive here after the guard's hook has allowed them.

    Safe mode drops every server that the CLI would start or reach itself, a project's included,
    and keeps these. So the CLI never sees a server's command, address or secrets.
    """

    def offer(tool: HostedTool) -> SdkMcpTool[Any]:
        async def call(arguments: dict[str, Any]) -> dict[str, Any]:
            try:
                text, failed = (await tool.call(arguments)).text, False
            except (ToolError, CallFailed) as error:
                text, failed = str(error), True
                if isinstance(error, CallFailed):
                    fail(error)
            text = fit(text, MAX_RESULT)
            return {"content": [{"type": "text", "text": text}], "is_error": failed}

        return SdkMcpTool(tool.name, tool.description, tool.schema, call)

    offered = list(map(offer, tools))
    return {"tallyrun": create_sdk_mcp_server("tallyrun", tools=offered)} if offered else {}


def hooks(stream: MessageStream) -> Any:
    """The CLI waits for each hook. An error in one blocks the action and fails the call."""

    def hook(callback: Callable[[MessageStream, Any], Awaitable[Hook]], refusal: Hook) -> Any:
        async def safely(given: Any, _call: Any, _context: Any) -> Any:
            try:
                return refusal if stream.is_over else await callback(stream, given)
            except Exception as error:
                stream.fail(error)
                return refusal

        return [HookMatcher(None, [safely], SECONDS, on_failure="block")]

    return {
        "PreToolUse": hook(_before_tool, deny("The agent is stopping.")),
        "PostToolUse": hook(_after_tool, HALT),
        "PostToolBatch": hook(_before_request, HALT),
        "Stop": hook(_before_reminder, HALT),
        "MessageDisplay": hook(_synchronize, {}),
    }


async def _before_tool(stream: MessageStream, given: Any) -> Hook:
    tools = stream.tools
    return await tools.before(given["tool_use_id"], given["tool_name"], given["tool_input"])


async def _after_tool(stream: MessageStream, given: Any) -> Hook:
    return await stream.tools.after(given["tool_use_id"], given["tool_response"])


async def _before_request(stream: MessageStream, given: Any) -> Hook:
    notice = await stream.before_next_request([call["tool_use_id"] for call in given["tool_calls"]])
    if notice is None:
        return HALT
    return {"hookSpecificOutput": {"hookEventName": "PostToolBatch", "additionalContext": notice}}


async def _before_reminder(stream: MessageStream, given: Any) -> Hook:
    """JSON given as text is for the engine to extract: asking again would cost a request."""
    as_text = stream.request.schema and "{" in given.get("last_assistant_message", "")
    return HALT if as_text else {}


async def _synchronize(_stream: MessageStream, _given: Any) -> Hook:
    """The CLI waits for this after any text, so it cannot get ahead while we are busy."""
    return {}
