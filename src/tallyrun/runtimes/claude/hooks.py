"""What the CLI calls in our process: the tools, and the hooks at which it waits for us."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from tallyrun.runtimes.claude.launch import SERVER
from tallyrun.runtimes.claude.stream import MessageStream
from tallyrun.runtimes.claude.tools import Tools
from tallyrun.runtimes.claude.transcript import Block

Hook = dict[str, Any]

SECONDS = 7 * 24 * 3600  # a hook waits for the tools; it is the engine that limits a call's time
HALT = {"continue_": False}


class Hooks:
    """`may_go_on` is asked once a turn is stored. If it says no, the process ends."""

    def __init__(self, stream: MessageStream, tools: Tools, may_go_on: Callable[[], bool]) -> None:
        self._stream, self._tools, self._may_go_on = stream, tools, may_go_on
        self._ready: dict[str, tuple[Block, Block]] = {}  # calls and their results, by id
        self.has_tools = bool(tools.offered)

    def servers(self) -> dict[str, Any]:
        """The SDK's `mcp_servers`.

        Safe mode drops every server that the CLI would start or reach itself, a project's
        included, and keeps this one. So the CLI never sees a server's command, address or secrets.
        """
        from claude_agent_sdk import SdkMcpTool, create_sdk_mcp_server

        tools = [
            SdkMcpTool(name, offer.description, offer.schema, partial(self._hand_over, name))
            for name, offer in self._tools.offered.items()
        ]
        return {SERVER: create_sdk_mcp_server(SERVER, tools=tools)} if tools else {}

    def matchers(self) -> Any:
        """An error in a hook blocks the action and fails the call."""
        from claude_agent_sdk import HookMatcher

        def hook(callback: Callable[[Any], Awaitable[Hook | None]], refusal: Hook) -> Any:
            async def safely(given: Any, _call: Any, _context: Any) -> Any:
                try:
                    answer = None if self._stream.is_over else await callback(given)
                except Exception as error:
                    self._stream.fail(error)
                    return refusal
                return refusal if answer is None else answer

            return [HookMatcher(None, [safely], SECONDS, on_failure="block")]

        return {
            "PreToolUse": hook(self._before_tool, _decide("deny")),
            "PostToolBatch": hook(self._before_request, HALT),
            "MessageDisplay": hook(self._synchronize, {}),
        }

    async def _run_tools(self) -> list[tuple[Block, Block]]:
        """The CLI would start on a tool while the reply streams. We first store the reply."""
        stream = self._stream
        if not await stream.until(lambda: stream.replied and bool(stream.transcript.pending)):
            return []
        calls = stream.transcript.pending
        return list(zip(calls, await self._tools.results(calls), strict=True))

    async def _before_tool(self, given: Any) -> Hook | None:
        for call, result in await self._run_tools():
            if call["id"] == given["tool_use_id"]:
                self._ready[call["id"]] = call, result
                return _decide("allow")
        return None

    async def _hand_over(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """The CLI calls a tool right after its hook, one at a time, and does not pass the id."""
        _, (call, result) = self._ready.popitem()
        if call["name"] != name:
            self._stream.fail(RuntimeError(f"Claude Code called {name} out of order."))
        if result.get("is_error"):
            return {"content": [{"type": "text", "text": result["content"]}], "is_error": True}
        return {"content": list(map(_for_mcp, result["content"]))}

    async def _before_request(self, _given: Any) -> Hook | None:
        stream = self._stream
        ids = {call["id"] for call, _ in await self._run_tools()}
        if not (ids and await stream.until(lambda: ids <= stream.results.keys())):
            return None
        stream.transcript.add({"kind": "results", "content": list(stream.results.values())})
        await stream.transcript.save()
        self._ready.clear()
        if stream.is_over or not self._may_go_on():
            return None
        self._tools.next_reply()
        stream.allow_request()
        return {}

    async def _synchronize(self, _given: Any) -> Hook:
        """The CLI waits for this after any text, so it cannot get ahead while we are busy."""
        return {}


def _decide(decision: str) -> Hook:
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision}}


def _for_mcp(block: Block) -> Block:
    if source := block.get("source"):
        return {"type": "image", "data": source["data"], "mimeType": source["media_type"]}
    return block
