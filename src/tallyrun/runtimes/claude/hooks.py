"""What the CLI calls in our process: the tools, and the hooks at which it waits for us."""

from collections.abc import Callable

from tallyrun.runtimes.claude.client import Message
from tallyrun.runtimes.claude.launch import SERVER
from tallyrun.runtimes.claude.stream import MessageStream
from tallyrun.runtimes.claude.tools import Tools
from tallyrun.runtimes.claude.transcript import Block

SECONDS = 7 * 24 * 3600  # a hook waits for the tools; it is the engine that limits a call's time
HALT = {"continue": False}


class Hooks:
    """`may_go_on` is asked once a turn is stored. If it says no, the process ends."""

    def __init__(self, stream: MessageStream, tools: Tools, may_go_on: Callable[[], bool]) -> None:
        self._stream, self._tools, self._may_go_on = stream, tools, may_go_on
        self._ready: dict[str, Block] = {}  # the results of the last reply's calls, by id
        self._hooks = {  # each with its answer if it fails or refuses
            "PreToolUse": (self._before_tool, _decide("deny")),
            "PostToolBatch": (self._before_request, HALT),
            "MessageDisplay": (self._synchronize, {}),
        }

    @property
    def declared(self) -> Message:
        """What the CLI is initialized with.

        Safe mode drops every MCP server that the CLI would start or reach itself, a project's
        included, and keeps ours. So the CLI never sees a server's command, address or secrets.
        """
        blocking = {"timeout": SECONDS, "onFailure": "block"}
        return {
            "hooks": {name: [{"hookCallbackIds": [name], **blocking}] for name in self._hooks},
            "sdkMcpServers": [SERVER] if self._tools.offered else [],
        }

    async def serve(self, request: Message) -> Message:
        match request:
            case {"subtype": "hook_callback", "callback_id": name, "input": given}:
                return await self._hook(name, given)
            case {"subtype": "mcp_message", "message": message}:
                response = {"jsonrpc": "2.0", "id": message.get("id"), **self._mcp(message)}
                return {"mcp_response": response}
        raise ValueError(f"tallyrun does not answer {request['subtype']}.")

    async def _hook(self, name: str, given: Message) -> Message:
        """An error in a hook blocks the action and fails the call."""
        callback, refusal = self._hooks[name]
        try:
            answer = None if self._stream.is_over else await callback(given)
        except Exception as error:
            self._stream.fail(error)
            return refusal
        return refusal if answer is None else answer

    def _mcp(self, message: Message) -> Message:
        """Our MCP server. A tool has run by the time that it is called here."""
        match message:
            case {"method": "initialize", "params": {"protocolVersion": version}}:
                about = {"serverInfo": {"name": SERVER, "version": "1"}, "protocolVersion": version}
                return {"result": {"capabilities": {"tools": {}}, **about}}
            case {"method": "tools/list"}:
                tools = [
                    {"name": name, "description": it.description, "inputSchema": it.schema}
                    for name, it in self._tools.offered.items()
                ]
                return {"result": {"tools": tools}}
            case {"method": "tools/call", "params": {"_meta": {"claudecode/toolUseId": id}}}:
                return {"result": _result_for_mcp(self._ready[id])}
            case {"method": method, "id": _} if method != "ping":
                return {"error": {"code": -32601, "message": "Method not found"}}
        return {"result": {}}

    async def _run_tools(self) -> dict[str, Block]:
        """The CLI would start on a tool while the reply streams. We first store the reply."""
        stream = self._stream
        if not await stream.until(lambda: stream.replied and bool(stream.transcript.pending)):
            return {}
        return {
            it["tool_use_id"]: it for it in await self._tools.results(stream.transcript.pending)
        }

    async def _before_tool(self, given: Message) -> Message | None:
        self._ready = await self._run_tools()
        return _decide("allow") if given["tool_use_id"] in self._ready else None

    async def _before_request(self, _given: Message) -> Message | None:
        stream = self._stream
        ids = set(await self._run_tools())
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

    async def _synchronize(self, _given: Message) -> Message:
        """The CLI waits for this after any text, so it cannot get ahead while we are busy."""
        return {}


def _decide(decision: str) -> Message:
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision}}


def _result_for_mcp(result: Block) -> Message:
    if result.get("is_error"):
        return {"content": [{"type": "text", "text": result["content"]}], "isError": True}
    return {"content": list(map(_block_for_mcp, result["content"]))}


def _block_for_mcp(block: Block) -> Block:
    if source := block.get("source"):
        return {"type": "image", "data": source["data"], "mimeType": source["media_type"]}
    return block
