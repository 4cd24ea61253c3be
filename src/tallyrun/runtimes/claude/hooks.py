"""Hooks, at which the CLI waits for us. An error in one blocks the action and fails the call."""

from collections.abc import Awaitable, Callable
from typing import Any

from claude_agent_sdk import HookMatcher

from tallyrun.runtimes.claude.stream import MessageStream
from tallyrun.runtimes.claude.tool_calls import Hook, deny

SECONDS = 7 * 24 * 3600  # a hook may wait for money; it is the engine that limits a call's time
HALT = {"continue_": False}


def hooks(conversation: MessageStream) -> Any:
    def hook(callback: Callable[[MessageStream, Any], Awaitable[Hook]], refusal: Hook) -> Any:
        async def safely(given: Any, _call: Any, _context: Any) -> Any:
            try:
                return refusal if conversation.is_over else await callback(conversation, given)
            except Exception as error:
                conversation.fail(error)
                return refusal

        return [HookMatcher(None, [safely], SECONDS, on_failure="block")]

    return {
        "PreToolUse": hook(_before_tool, deny("The agent is stopping.")),
        "PostToolUse": hook(_after_tool, HALT),
        "PostToolBatch": hook(_before_request, HALT),
        "Stop": hook(_before_reminder, HALT),
        "MessageDisplay": hook(_synchronize, {}),
    }


async def _before_tool(conversation: MessageStream, given: Any) -> Hook:
    tools = conversation.tools
    return await tools.before(given["tool_use_id"], given["tool_name"], given["tool_input"])


async def _after_tool(conversation: MessageStream, given: Any) -> Hook:
    return await conversation.tools.after(given["tool_use_id"], given["tool_response"])


async def _before_request(conversation: MessageStream, given: Any) -> Hook:
    notice = await conversation.before_next_request(
        [call["tool_use_id"] for call in given["tool_calls"]]
    )
    if notice is None:
        return HALT
    return {"hookSpecificOutput": {"hookEventName": "PostToolBatch", "additionalContext": notice}}


async def _before_reminder(conversation: MessageStream, given: Any) -> Hook:
    """JSON given as text is for the engine to extract: asking again would cost a request."""
    as_text = conversation.request.schema and "{" in given.get("last_assistant_message", "")
    return HALT if as_text else {}


async def _synchronize(_conversation: MessageStream, _given: Any) -> Hook:
    """The CLI waits for this after any text, so it cannot get ahead while we are busy."""
    return {}
