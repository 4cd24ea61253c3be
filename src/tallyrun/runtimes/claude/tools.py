"""The agent's tools. They are all tallyrun's own, and they run whether or not the CLI is alive."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import jsonschema
from pydantic import BaseModel

from tallyrun.runtimes.claude.transcript import Block
from tallyrun.runtimes.protocol import Guard, Meter, Request, ToolUse
from tallyrun.runtimes.tools.execute import (
    MAX_RESULT,
    HostedTool,
    Result,
    guarded,
    schema_of,
    use_tool,
)
from tallyrun.runtimes.tools.files import FILE_TOOLS, use_file_tool
from tallyrun.runtimes.tools.web import WebFetch, WebSearch, fetch

OUTPUT_TOOL = "StructuredOutput"

_BUILT_IN: dict[str, type[BaseModel]] = {**FILE_TOOLS, "WebFetch": WebFetch, "WebSearch": WebSearch}
_PARALLEL = {"Read", "Grep", "Glob", "WebFetch", "WebSearch"}
_FIELD = re.compile(r"[a-zA-Z0-9_.-]{1,64}")  # the API takes no other names for a tool's fields


@dataclass(frozen=True)
class Offer:
    """A tool, as the model is told of it."""

    description: str
    schema: dict[str, Any]


class Tools:
    def __init__(
        self,
        request: Request,
        guard: Guard,
        meter: Meter,
        served: Mapping[str, HostedTool],
        search: Callable[[WebSearch], Awaitable[Result]],
    ) -> None:
        self._request, self._guard, self._served, self._search = request, guard, served, search
        self._meter = meter
        self.offered = {name: _built_in(name) for name in request.built_in_tools}
        self.offered |= {name: Offer(it.description, it.schema) for name, it in served.items()}
        if request.schema:
            told = "Give your final answer by calling this tool, once, at the end."
            self.offered[OUTPUT_TOOL] = Offer(told, _as_tool_schema(request.schema))
        self._batch: asyncio.Task[list[Block]] | None = None

    async def results(self, calls: Sequence[Block]) -> list[Block]:
        """Run a reply's calls, once however often it is asked. They go on if the CLI ends."""
        if self._batch is None:
            self._meter.release()  # the agent sends no request until they have all ended
            self._batch = asyncio.create_task(self._run_all(calls))
        return await asyncio.shield(self._batch)

    def next_reply(self) -> None:
        self._batch = None

    async def close(self) -> None:
        if self._batch:
            self._batch.cancel()
            await asyncio.gather(self._batch, return_exceptions=True)

    async def _run_all(self, calls: Sequence[Block]) -> list[Block]:
        if not _PARALLEL.issuperset(call["name"] for call in calls):
            return [await self._result(call) for call in calls]
        # If one fails, the searches under way still end and are charged.
        ended = await asyncio.gather(*map(self._result, calls), return_exceptions=True)
        for result in ended:
            if isinstance(result, BaseException):
                raise result
        return [result for result in ended if not isinstance(result, BaseException)]

    async def _result(self, call: Block) -> Block:
        return _result_block(call, await self._use(call["name"], call["input"]))

    async def _use(self, name: str, arguments: Mapping[str, Any]) -> ToolUse:
        guard = self._guard
        if refused := self._refusal(name, arguments):
            if name != OUTPUT_TOOL:
                guard.record(refused)
            return refused
        if name == OUTPUT_TOOL:
            return ToolUse(name, arguments, "Received.")
        if name in self._served:
            return await guarded(name, arguments, guard, self._served[name].call, MAX_RESULT)
        if name == "WebFetch":
            return await use_tool(WebFetch, arguments, guard, fetch, MAX_RESULT)
        if name == "WebSearch":
            return await use_tool(WebSearch, arguments, guard, self._search, MAX_RESULT)
        return await use_file_tool(name, arguments, self._request.workspace, guard, images=True)

    def _refusal(self, name: str, arguments: Mapping[str, Any]) -> ToolUse | None:
        """What the SDK would report as an error to the model must not run."""
        if name not in self.offered:
            return ToolUse(name, arguments, f"You have no tool {name}. Do without it.", "denied")
        try:
            jsonschema.validate(arguments, self.offered[name].schema)
        except Exception as error:  # a server's schema can be wrong in many ways
            why = getattr(error, "message", error)
            return ToolUse(name, arguments, f"Input validation error: {why}", "error")
        return None


@cache
def _built_in(name: str) -> Offer:
    return Offer(_BUILT_IN[name].__doc__ or "", schema_of(_BUILT_IN[name]))


def _result_block(call: Block, use: ToolUse) -> Block:
    block = {"type": "tool_result", "tool_use_id": call["id"]}
    text = use.result or "(no output)"
    if use.outcome != "ok":
        return block | {"content": text, "is_error": True}
    images = (
        {
            "type": "image",
            "source": {"type": "base64", "media_type": it.media_type, "data": it.data},
        }
        for it in use.images
    )
    return block | {"content": [{"type": "text", "text": text}, *images]}


def _as_tool_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    fields = schema.get("properties", {})
    if all(map(_FIELD.fullmatch, fields)) and not schema.keys() & {"anyOf", "oneOf", "allOf"}:
        kept = {key: value for key, value in schema.items() if key != "$schema"}
        return kept | {"type": "object", "properties": fields}
    # The model can still read the schema, and the engine checks the answer against it.
    told = f"Follow this JSON Schema: {json.dumps(schema, ensure_ascii=False)}"
    return {"type": "object", "properties": {}, "description": told}
