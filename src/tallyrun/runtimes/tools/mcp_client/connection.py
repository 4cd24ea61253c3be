"""The connection to one MCP server: its tools, calls to them, and why it failed."""

import asyncio
import json
import logging
import re
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import mcp_types as types
from mcp import Client, MCPError

from tallyrun.definition.model import Server
from tallyrun.definition.tool_names import gives, server_of
from tallyrun.errors import UsageError, suggest
from tallyrun.runtimes.protocol import CallFailed, Guard, Image, Request
from tallyrun.runtimes.tools.execute import HostedTool, Result, ToolError
from tallyrun.runtimes.tools.mcp_client import transports, variables

START_SECONDS = 120  # `npx` and `uvx` may have to download it first
CLOSE_SECONDS = 3
MAX_TOOLS = 1000
MAX_NAME = 64  # the most that every provider takes
MAX_DESCRIPTION = 2000
MAX_IMAGE = 5 * 2**20  # in base64
MAX_IMAGES = 20  # of one result
_IMAGE_TYPES = {
    "png": rb"\x89PNG",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8",
    "webp": rb"RIFF.{4}WEBP",
}

# The library logs what it also raises, secrets included, and Python would print that.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class ServerConnection:
    """Connects in a task of its own, so that the library's task groups wrap no error of ours."""

    def __init__(self, server: Server, request: Request, guard: Guard) -> None:
        self._server, self._request, self._guard = server, request, guard
        self._hide = variables.mask_for(server)
        self._errors = transports.ErrorLog()
        self._listed: asyncio.Future[list[types.Tool]] = asyncio.Future()
        self._closing = asyncio.Event()
        self._task = asyncio.create_task(self._connect())

    async def tools(self) -> list[HostedTool]:
        either: list[asyncio.Future[Any]] = [self._listed, self._task]
        await asyncio.wait(either, timeout=START_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if not self._listed.done():
            silence = "" if self._task.done() else f"No answer in {START_SECONDS} seconds"
            raise await self._failure("did not start", silence)
        prefix = f"mcp__{self._server.name}__"
        offered = {
            prefix + re.sub(r"[^\w-]", "_", tool.name, flags=re.ASCII): tool
            for tool in self._listed.result()
        }
        for wanted in self._request.tools:
            if server_of(wanted) == self._server.name and not any(
                gives([wanted], name) for name in offered
            ):
                raise CallFailed(f"There is no tool '{wanted}'. {suggest(wanted, offered)}")
        given = sorted(name for name in offered if gives(self._request.tools, name))
        return [self._tool(name, offered[name]) for name in given]

    async def close(self) -> None:
        self._closing.set()
        if self._listed.done():
            await asyncio.wait([self._task], timeout=CLOSE_SECONDS)
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _connect(self) -> Exception | None:
        """Returns the error that ended the connection, if one did."""
        try:
            server = variables.filled(self._server)
            transport = (
                transports.as_child(server, self._request.workspace, self._errors)
                if server.command
                else transports.over_http(server, self._errors)
            )
            async with Client(transport) as self._client:
                self._listed.set_result(await self._list())
                await self._closing.wait()
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            return error
        return None

    async def _list(self) -> list[types.Tool]:
        tools: list[types.Tool] = []
        cursor = None
        while len(tools) <= MAX_TOOLS:
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                return tools
        raise ValueError(f"It has over {MAX_TOOLS:,} tools")

    def _tool(self, name: str, tool: types.Tool) -> HostedTool:
        if len(name) > MAX_NAME:
            raise CallFailed(
                f"The tool name '{name}' is over {MAX_NAME} characters. Give the server a shorter "
                "name, or list only other tools."
            )
        if tool.annotations and tool.annotations.read_only_hint:
            self._guard.declare_read_only(name)
        schema = self._hide(tool.input_schema, shortest=variables.SHORTEST_SECRET)
        return HostedTool(
            name,
            self._hide(tool.description or "")[:MAX_DESCRIPTION],
            {"properties": {}, **schema, "type": "object"},
            partial(self._call, name, tool.name),
        )

    async def _call(self, name: str, own_name: str, arguments: Mapping[str, Any]) -> Result:
        try:
            result = await self._client.call_tool(own_name, dict(arguments))
        except Exception as error:
            gone = isinstance(error, MCPError) and error.code == types.CONNECTION_CLOSED
            if not (gone or self._task.done()):
                raise ToolError(self._hide(str(error))) from None
            raise await self._failure(f"stopped during {own_name}", str(error)) from None
        text = self._hide(_text(result))
        if result.is_error:
            raise ToolError(text)
        return Result(text, images=tuple(filter(None, map(_image, result.content)))[:MAX_IMAGES])

    async def _failure(self, what: str, cause: str) -> CallFailed:
        await self.close()  # to read its last error output
        error = None if self._task.cancelled() else self._task.result()
        if isinstance(error, UsageError):
            return CallFailed(str(error))
        cause = self._hide(cause or str(error) or type(error).__name__).rstrip(".")
        said = " ".join(self._hide(str(self._errors)).split())[-600:]
        return CallFailed(
            f"The MCP server '{self._server.name}' {what}: {cause}. "
            f"{f'It said: {said} ' if said else ''}Check it under `mcp`, then resume."
        )


def _image(block: types.ContentBlock) -> Image | None:
    """Its type is read from its content, because providers refuse one that is mislabelled."""
    match block:
        case (
            types.ImageContent(data=data)
            | types.EmbeddedResource(resource=types.BlobResourceContents(blob=data))
        ):
            with suppress(ValueError):
                content = b64decode(data)
                for kind, start in _IMAGE_TYPES.items():
                    if re.match(start, content, re.DOTALL) and len(data) <= MAX_IMAGE:
                        return Image(f"image/{kind}", b64encode(content).decode())
    return None


def _text(result: types.CallToolResult) -> str:
    def shown(block: types.ContentBlock) -> str:
        match block:
            case types.TextContent(text=text):
                return text
            case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
                return text
            case types.ResourceLink(uri=uri):
                return str(uri)
        if image := _image(block):
            return f"[An image: {image.media_type}]"
        return f"[{block.type} left out: only text and common images under 5 MB are passed on]"

    if not result.content and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(map(shown, result.content)) or "(no output)"
